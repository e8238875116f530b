use crate::support::{Agent, Farm, Store, finished, round};
use patchbench_model::Status;
use patchbench_model::farm::{Order, RunState, Standing};
use patchbench_testkit::eventually;
use std::thread::sleep;
use std::time::Duration;

on_both_stores!(a_lost_run_is_retried_afresh_a_few_times, downtime_costs_no_lease);

fn a_lost_run_is_retried_afresh_a_few_times(farm: Farm) {
    let server = farm.serve(&["--lease", "2s", "--attempts", "2"]);
    let client = server.admin();
    let id = client.schedule("");
    let lost = Agent::new(server.admin(), "a").claim().unwrap();
    lost.deliver(0, &[round(1, 0), round(1, 1)]).text();
    eventually("Queued", || (client.run(&id).state == RunState::Queued).then_some(()));

    let retry = Agent::new(server.admin(), "b").claim().unwrap();
    retry.deliver(0, &[round(2, 0)]).text();
    let late: Standing = lost.deliver(2, &[round(1, 2), finished(Status::Done)]).json();
    assert_eq!(late.order, Order::Abandon);
    eventually("Failed", || (client.run(&id).state == RunState::Failed).then_some(()));
    let result = client.result(&id);
    assert_eq!(result.trials, crate::support::result(2, 1, Status::Done).trials);
    assert!(matches!(result.status, Status::Failed(why) if why.cause.contains("lost its lease")));
}

fn downtime_costs_no_lease(farm: Farm) {
    let flags = ["--lease", "3s", "--name", "first"];
    let server = farm.serve(&flags);
    let _bystander = farm.postgres.is_some().then(|| farm.serve(&["--lease", "3s"]));
    let id = server.admin().schedule("");
    let mut attempt = Agent::new(server.admin(), "a").claim().unwrap();
    attempt.deliver(0, &[round(1, 0)]).text();
    drop(server);
    sleep(Duration::from_secs(5));

    let server = farm.serve(&flags);
    attempt.client = server.admin();
    assert_eq!(
        attempt.beat(0, &[]),
        Standing { order: Order::Continue, next_event: 1, next_line: 0 }
    );
    attempt.deliver(1, &[round(1, 1), finished(Status::Done)]).text();
    let run = server.admin().run(&id);
    assert_eq!((run.state, run.attempt, run.trials), (RunState::Done, 1, 20));
}

#[test]
fn a_run_past_its_time_limit_fails_even_if_its_agent_never_stops() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&["--lease", "2s"]);
    let id = server.admin().schedule("time_limit = '1s'");
    let attempt = Agent::new(server.admin(), "a").claim().unwrap();
    eventually("Stop", || (attempt.beat(0, &[]).order == Order::Stop).then_some(()));
    eventually("Abandon", || (attempt.beat(0, &[]).order == Order::Abandon).then_some(()));
    let run = server.admin().run(&id);
    assert_eq!(run.state, RunState::Failed);
    assert!(run.reason.unwrap().contains("time limit of 1s"));
}
