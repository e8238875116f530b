//! Loads that must leave the server small and its agents served.

use crate::support::stress::NO_RATE_LIMIT;
use crate::support::{Agent, Answer, Client, Farm, Server, Store, result, round};
use crate::{peak_megabytes, timed};
use patchbench_model::{Cell, Outcome, RunResult, Status, Trial, Value, limits};
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

/// The metrics that the agent records of a pgbench script.
const METRICS: [&str; 8] = ["tps", "latency", "p50", "p95", "p99", "cpu", "memory", "wal"];

/// So many cells on two variants, with as many rounds as fit in about `bytes`.
fn large(number: u64, cells: usize, bytes: usize) -> RunResult {
    let mut result = result(number, 0, Status::Done);
    let workload = result.design.workloads[0].name.clone();
    let cell = |index: usize| {
        let axes = [("iterations", index / 10 + 1), ("clients", index % 10 + 1)];
        let axes = axes.map(|(name, value)| (name.into(), Value::Int(value as i64)));
        Cell { workload: workload.clone(), axes: axes.into() }
    };
    result.design.cells = (0..cells).map(cell).collect();
    let trial = |index: usize| {
        let (round, cell, variant) = ((index / 2 / cells) as u32, index / 2 % cells, index % 2);
        let samples = METRICS.map(|name| (name.into(), 1000.0 + rand::random::<f64>()));
        Trial {
            round,
            cell,
            variant,
            mode: Some(patchbench_model::Mode::Paired),
            outcome: Outcome::Samples(samples.into()),
        }
    };
    let each = serde_json::to_vec(&trial(bytes / 200)).unwrap().len() + 8;
    result.trials = (0..bytes / each / 2 * 2).map(trial).collect();
    result
}

/// Sixteen results of 128 MiB, all of it samples, arrive at once.
pub fn pushes(store: Store) {
    let original = large(0, 1000, limits::RESULT_BYTES - (1 << 20));
    let (id, file) = (original.id.clone(), String::from_utf8(original.to_json()).unwrap());
    drop(original);
    let push = |client: &Client, number| {
        let own = result(number, 0, Status::Done).id;
        let mut file = file.replacen(id.as_str(), own.as_str(), 1).into_bytes();
        file.resize(limits::RESULT_BYTES, b' ');
        client.send("POST", "results", "application/json", &file)
    };
    let farm = Farm::new(store);
    under_load(&farm, store, "16 pushes of 128 MiB", |server| all_at_once(server, 16, push));
}

pub fn viewers(store: Store) {
    let (farm, run) = (Farm::new(store), large(1, 3000, 16 << 20));
    farm.serve(&[]).admin().push(&run).text();
    let view = |client: &Client, _| client.get(&format!("/runs/{}", run.id));
    under_load(&farm, store, "24 viewers of 3,000 cells", |server| all_at_once(server, 24, view));
}

pub fn stalls(store: Store) {
    let (farm, run) = (Farm::new(store), large(1, 1000, 30 << 20));
    farm.serve(&[]).admin().push(&run).text();
    under_load(&farm, store, "24 stalled downloads of 30 MiB", |server| {
        let path = format!("runs/{}/result", run.id);
        let mut downloads = [(); 24].map(|()| server.client("").stall("GET", &path, 0));
        for download in &mut downloads {
            let mut status = [0; 12];
            download.read_exact(&mut status).unwrap();
            assert_eq!(&status, b"HTTP/1.1 200");
        }
        // Past the server's default patience.
        thread::sleep(Duration::from_secs(35));
        for mut download in downloads {
            let mut received = Vec::new();
            assert!(download.read_to_end(&mut received).is_err() || received.len() < 20 << 20);
        }
    });
}

fn all_at_once(server: &Server, count: u64, request: impl Fn(&Client, u64) -> Answer + Sync) {
    thread::scope(|scope| {
        for number in 0..count {
            let (client, request) = (server.admin().patient(), &request);
            scope.spawn(move || drop(request(&client, number).text()));
        }
    });
}

/// On a fresh server, to which an agent delivers a round ten times a second.
fn under_load(farm: &Farm, store: Store, name: &str, load: impl FnOnce(&Server) + Send) {
    let server = farm.serve(&NO_RATE_LIMIT);
    let (mut agent, is_over) = (Agent::new(server.admin(), "a"), AtomicBool::new(false));
    let (mut times, client) = (Vec::new(), server.admin());
    let took = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                client.schedule("");
                let attempt = agent.claim().unwrap();
                for index in (0..100).take_while(|_| !is_over.load(SeqCst)) {
                    times
                        .push(timed(|| attempt.deliver(index.into(), &[round(1, index)]).text()).1);
                    thread::sleep(Duration::from_millis(100));
                }
                attempt.finish(Status::Done);
            }
        });
        let took = scope.spawn(|| timed(|| load(&server)).1).join();
        is_over.store(true, SeqCst);
        took.unwrap()
    });
    times.sort();
    println!(
        "{store:?}, {name}: {took:.0?}; peak memory {} MB; {} deliveries, median {:.1?}, longest {:.0?}",
        peak_megabytes(&server),
        times.len(),
        times[times.len() / 2],
        times[times.len() - 1]
    );
}
