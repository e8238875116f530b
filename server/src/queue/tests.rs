use super::watch::{HeldLease, LEASES_FOR_OTHER_SERVERS, LeaseWatch};
use super::*;
use patchbench_model::Failure;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::time::Duration;

const ATTEMPTS: u32 = 3;
const AGENTS: u32 = 4;
const TIME_LIMIT_SECONDS: i64 = 100;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn id(number: u64) -> RunId {
    RunId::new(at(0), number)
}

fn ticket(priority: i32) -> Ticket {
    let limit = Span(Duration::from_secs(TIME_LIMIT_SECONDS as u64));
    Ticket::new(Requirements::default(), priority, limit, ATTEMPTS)
}

/// Two agents share each machine.
fn claim(agent: u32) -> Input {
    let (agent, machine) = (format!("a{agent}"), format!("m{}", agent / 2));
    Input::Claim(Lease { agent, machine, nonce: "n".into(), started: at(0) })
}

fn inputs() -> impl Strategy<Value = Vec<Input>> {
    let failed = Status::Failed(Failure { cause: "no".into(), log: String::new() });
    let status = prop::sample::select(vec![Status::Done, Status::Interrupted, failed]);
    let kinds = [Release::GiveBack, Release::Decline, Release::Decline, Release::Failed];
    let release = prop::sample::select(kinds.map(|kind| kind("why".into())).to_vec());
    let input = prop_oneof![
        8 => (0..AGENTS).prop_map(claim),
        1 => Just(Input::Cancel { by: "alice".into() }),
        2 => (-10..TIME_LIMIT_SECONDS + 20).prop_map(|second| Input::Tick(at(second))),
        2 => (0..5u32, status).prop_map(|(attempt, status)| Input::Finish { attempt, status }),
        8 => (0..5u32, release).prop_map(|(attempt, release)| Input::Release { attempt, release }),
        8 => (0..5u32).prop_map(|attempt| Input::Expire { attempt }),
    ];
    prop::collection::vec(input, 0..60)
}

/// Each step, with the ticket before and after it. A claim is made only where the ticket admits it.
fn history(inputs: Vec<Input>) -> Vec<(Ticket, Input, Ticket)> {
    let (mut ticket, mut steps) = (ticket(0), Vec::new());
    for input in inputs {
        if !matches!(&input, Input::Claim(lease) if ticket.requirements.declined_by.contains(&lease.agent))
        {
            let before = ticket.clone();
            ticket.apply(input.clone());
            steps.push((before, input, ticket.clone()));
        }
    }
    steps
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_ended_run_never_changes(inputs in inputs()) {
        for (before, _, after) in history(inputs) {
            prop_assert!(!before.state().has_ended() || before == after);
        }
    }

    #[test]
    fn only_the_current_attempt_is_heard(inputs in inputs()) {
        for (before, input, after) in history(inputs) {
            if let Input::Finish { attempt, .. }
            | Input::Release { attempt, .. }
            | Input::Expire { attempt } = input
            {
                let is_current = before.lease().is_some() && attempt == before.attempt();
                prop_assert_eq!(before != after, is_current);
                prop_assert_eq!(after.order(attempt), Order::Abandon);
            }
        }
    }

    #[test]
    fn a_run_is_done_only_on_its_agents_word(inputs in inputs()) {
        for (before, input, after) in history(inputs) {
            if after.state() == RunState::Done && before != after {
                let said_so = matches!(input, Input::Finish { status: Status::Done, .. });
                prop_assert!(said_so);
            }
        }
    }

    #[test]
    fn a_run_waits_or_is_held_or_has_ended_with_a_reason(inputs in inputs()) {
        for (_, _, ticket) in history(inputs) {
            prop_assert_eq!(ticket.place(&id(1)).is_some(), ticket.state() == RunState::Queued);
            prop_assert_eq!(ticket.holds().len() == 2, ticket.state() == RunState::Running);
            let went_wrong = matches!(ticket.state(), RunState::Failed | RunState::Cancelled);
            prop_assert!(!went_wrong || ticket.reason().is_some());
        }
    }

    #[test]
    fn attempts_are_bounded_and_a_lease_is_never_taken_over(inputs in inputs()) {
        for (before, _, after) in history(inputs) {
            prop_assert!(after.attempt() <= ATTEMPTS + after.requirements.declined_by.len() as u32);
            prop_assert!(after.requirements.declined_by.len() as u32 <= AGENTS);
            if let (Some(old), Some(new)) = (before.lease(), after.lease()) {
                prop_assert_eq!((old, before.attempt()), (new, after.attempt()));
            }
        }
    }

    #[test]
    fn a_run_that_was_told_to_stop_never_starts_again(inputs in inputs()) {
        let mut told = false;
        for (_, input, ticket) in history(inputs) {
            told |= matches!(input, Input::Cancel { .. }) || ticket.order(ticket.attempt()) == Order::Stop;
            let goes_on =
                ticket.state() == RunState::Queued || ticket.order(ticket.attempt()) == Order::Continue;
            prop_assert!(!(told && goes_on));
        }
    }

    #[test]
    fn places_sort_by_priority_and_then_age(a: (i32, u32), b: (i32, u32), tie: bool) {
        let b = if tie { (a.0, b.1) } else { b };
        let place = |(priority, age): (i32, u32)| ticket(priority).place(&id(age.into()));
        prop_assert_eq!(place(a).cmp(&place(b)), b.0.cmp(&a.0).then(a.1.cmp(&b.1)));
    }

    #[test]
    fn a_lease_runs_out_after_exactly_its_length_of_watched_silence(
        steps in prop::collection::vec((prop::bool::weighted(0.1), 0..4u64), 1..200),
        elsewhere: bool,
    ) {
        let allowed = 2 * u64::from(if elsewhere { LEASES_FOR_OTHER_SERVERS } else { 1 });
        let (mut watch, mut mark, mut silence) = (LeaseWatch::new(Duration::from_secs(2)), 0, None);
        for (renewed, seconds) in steps {
            mark += u64::from(renewed);
            let silent = silence.filter(|_| !renewed).map_or(0, |so_far| so_far + seconds);
            silence = Some(silent);
            let held = vec![HeldLease { run: id(1), attempt: 1, mark, elsewhere }];
            let expired = watch.observe(held, Duration::from_secs(seconds));
            prop_assert_eq!(expired.len(), usize::from(silent >= allowed));
        }
    }
}

#[test]
fn agents_on_one_machine_compete_for_one_key() {
    let holds = |agent| {
        let mut ticket = ticket(0);
        ticket.apply(claim(agent));
        ticket.holds()
    };
    assert!(holds(0).iter().any(|key| holds(1).contains(key)));
    assert!(!holds(0).iter().any(|key| holds(2).contains(key)));
}
