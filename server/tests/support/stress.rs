//! Trials that the tests run small and the benchmarks at full size. Each panics at a fault.

use super::{Agent, Client, Farm, finished, result, round};
use patchbench_model::farm::{RunPage, RunState, RunView};
use patchbench_model::{RunResult, Status};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

pub const NO_RATE_LIMIT: [&str; 2] = ["--uploads-per-minute", "100000000"];

pub fn all_runs(client: &Client) -> Vec<RunView> {
    let (mut runs, mut cursor) = (Vec::new(), String::new());
    loop {
        let page: RunPage = client.get(&format!("runs?limit=500{cursor}")).json();
        runs.extend(page.runs);
        let Some(next) = page.next else { return runs };
        cursor = format!("&cursor={next}");
    }
}

/// Kills the server while four clients push, each run first unfinished and then whole. After a
/// kill a client repeats only the push that was not answered. Returns the pushes acknowledged.
pub fn kill_under_pushes(farm: &Farm, kills: u64) -> usize {
    const CLIENTS: u64 = 4;
    let version = |client: u64, step: u64| match (step / 2 * CLIENTS + client, step % 2) {
        (number, 0) => result(number, 10, Status::Unfinished),
        (number, _) => result(number, 20, Status::Done),
    };
    let mut acknowledged = [0; CLIENTS as usize];
    for kill in 0..kills {
        let server = farm.serve(&NO_RATE_LIMIT);
        let (progress, pushed) = mpsc::channel();
        thread::scope(|scope| {
            for (index, steps) in (0..).zip(&mut acknowledged) {
                let (client, progress) = (server.admin(), progress.clone());
                scope.spawn(move || {
                    while let answer = client.push(&version(index, *steps))
                        && answer.status != 0
                    {
                        answer.text();
                        *steps += 1;
                        let _ = progress.send(());
                    }
                });
            }
            drop(progress);
            pushed.recv().expect("a push succeeds");
            // Some lives outlast sled's half-second between flushes, and most do not.
            thread::sleep(Duration::from_millis(kill * 37 % if kill % 5 == 4 { 900 } else { 150 }));
            drop(server);
        });
    }
    let server = farm.serve(&[]);
    let client = server.admin();
    let mut listed: BTreeMap<_, _> =
        all_runs(&client).into_iter().map(|it| (it.id, it.trials)).collect();
    for (index, steps) in (0..).zip(acknowledged) {
        // The push in flight at the last kill may have been stored or not.
        let in_flight = version(index, steps);
        for step in (0..steps).filter(|step| step % 2 == 1 || step + 1 == steps) {
            let expected = version(index, step);
            let stored = client.result(&expected.id);
            assert!(stored == expected || stored == in_flight, "run {} differs", stored.id);
            assert_eq!(listed.remove(&stored.id), Some(stored.trials.len()));
        }
        listed.remove(&in_flight.id);
    }
    assert!(listed.is_empty(), "runs that nobody pushed: {listed:?}");
    acknowledged.iter().sum::<u64>() as usize
}

/// Agents, two to a machine and spread over the servers, work off the queue. One attempt in fifty
/// falls silent halfway, and every delivery is sent twice. Returns how many attempts there were.
pub fn work_off_queue(servers: &[Client], agents: usize, runs: usize) -> usize {
    (0..runs).for_each(|index| drop(servers[index % servers.len()].schedule("")));
    let (attempts, completed) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    let busy: Vec<_> = (0..agents).map(|_| Mutex::new(())).collect();
    let work = |index: usize| {
        let mut agent = Agent::new(servers[index % servers.len()].clone(), &format!("a{index}"));
        agent.claim.machine = format!("m{}", index / 2);
        for _ in 0..runs + 3000 {
            if completed.lock().unwrap().len() == runs {
                break;
            }
            let Some(attempt) = agent.claim() else {
                thread::sleep(Duration::from_millis(200));
                continue;
            };
            let machine = busy[index / 2].try_lock().expect("a machine holds one run at a time");
            let (serial, assigned) = (attempts.fetch_add(1, SeqCst), &attempt.assignment);
            let events = [round(serial as u64, 0), round(serial as u64, 1), finished(Status::Done)];
            attempt.beat(0, &["building"]);
            attempt.deliver(0, &events[..1]).text();
            drop(machine);
            if serial % 50 == 7 && assigned.attempt == 1 {
                continue;
            }
            for _ in 0..2 {
                attempt.deliver(0, &events).text();
            }
            let (spec, plan) = (Some(assigned.spec.clone()), assigned.plan.clone());
            let mut result = RunResult::begin(assigned.run.clone(), assigned.started, spec, plan);
            events.into_iter().for_each(|event| result.apply(event));
            let earlier = completed.lock().unwrap().insert(result.id.clone(), result);
            assert!(earlier.is_none(), "run {} was completed twice", assigned.run);
        }
    };
    thread::scope(|scope| (0..agents).for_each(|index| drop(scope.spawn(move || work(index)))));

    let (completed, listed) = (completed.into_inner().unwrap(), all_runs(&servers[0]));
    assert_eq!((completed.len(), listed.len()), (runs, runs));
    for run in &listed {
        assert_eq!(run.state, RunState::Done);
        assert!(servers[0].result(&run.id) == completed[&run.id], "run {} differs", run.id);
    }
    let attempts = attempts.into_inner();
    assert_eq!(listed.iter().map(|run| run.attempt as usize).sum::<usize>(), attempts);
    attempts
}
