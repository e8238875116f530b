//! Tries the real server at full size:
//! `cargo bench -p patchbench-server -- [BENCHMARK...] [sled] [postgres]`.

mod loads;
#[path = "../../tests/support/mod.rs"]
pub mod support;

use patchbench_model::Status;
use std::time::{Duration, Instant};
use support::kills::{Tally, during_deletion};
use support::stress::{self, NO_RATE_LIMIT};
use support::{Client, Farm, Server, Store, result};

fn main() {
    let benchmarks = [
        ("kills", kills as fn(Store)),
        ("deletion", deletion),
        ("fleet", fleet),
        ("scale", scale),
        ("pushes", loads::pushes),
        ("viewers", loads::viewers),
        ("stalls", loads::stalls),
    ];
    for trial in chosen(&benchmarks) {
        chosen(&[("sled", Store::Sled), ("postgres", Store::Postgres)]).into_iter().for_each(trial);
    }
}

/// Those that the command line names, or else all.
fn chosen<T: Copy>(choices: &[(&str, T)]) -> Vec<T> {
    let is_named = |name: &str| std::env::args().any(|word| word == name);
    let takes_all = !choices.iter().any(|(name, _)| is_named(name));
    choices.iter().filter(|(name, _)| takes_all || is_named(name)).map(|(_, it)| *it).collect()
}

fn kills(store: Store) {
    let pushes = stress::kill_under_pushes(&Farm::new(store), 100);
    println!("{store:?}: 100 kills, {pushes} pushes acknowledged, no sample lost or doubled");
}

fn deletion(store: Store) {
    let Tally { kept, deleted, cut_compactions } = during_deletion(&Farm::new(store), 100);
    println!(
        "{store:?}: 100 kills, {cut_compactions} of them leaving half a new log; \
         {deleted} deleted runs stayed gone, and {kept} others whole"
    );
}

fn fleet(store: Store) {
    let farm = Farm::new(store);
    let flags = [NO_RATE_LIMIT, ["--lease", "15s"]].concat();
    let count = if farm.postgres.is_some() { 2 } else { 1 };
    let servers: Vec<_> = (0..count).map(|_| farm.serve(&flags)).collect();
    let clients: Vec<_> = servers.iter().map(Server::admin).collect();
    let attempts = stress::work_off_queue(&clients, 200, 2000);
    println!(
        "{store:?}, servers: {count}: 200 agents completed 2000 runs once each, \
         in {attempts} attempts; peak memory {} MB",
        peak_megabytes(&servers[0])
    );
}

/// A small and a large farm side by side, asked in turns so that the host's drift hits both.
fn scale(store: Store) {
    let sizes = [100, 10_000];
    let farms = sizes.map(|_| Farm::new(store));
    let servers = [0, 1].map(|side| {
        let (farm, runs) = (&farms[side], sizes[side]);
        let server = farm.serve(&NO_RATE_LIMIT);
        fill(&server.admin(), runs);
        let filling = peak_megabytes(&server);
        drop(server);
        let (server, start) = timed(|| farm.serve(&[]));
        print!("{store:?}, {runs} runs: peak memory while filling {filling} MB; start {start:.0?}");
        if farm.postgres.is_some() {
            println!();
            return server;
        }
        drop(server);
        std::fs::remove_dir_all(farm.path("data/index")).unwrap();
        let (server, start) = timed(|| farm.serve(&[]));
        println!(", or {start:.0?} without an index");
        server
    });
    let clients = servers.each_ref().map(Server::admin);
    let report = |number| format!("runs/{}/report", result(number, 0, Status::Done).id);
    let requests: [(&str, &dyn Fn(u64) -> String); 6] = [
        ("list", &|_| "runs".into()),
        ("list page", &|_| "/".into()),
        ("report", &report),
        ("search that finds nothing", &|_| "runs?q=absent".into()),
        ("search that finds one", &|number| format!("runs?q={}", topic(number))),
        ("thread", &|number| format!("runs?thread={}", number / 5)),
    ];
    for (name, path) in requests {
        let mut times = [Vec::new(), Vec::new()];
        for (turn, side) in (0..101).flat_map(|turn| [(turn, 0), (turn, 1)]) {
            let path = path(turn * 7919 % sizes[side]);
            times[side].push(timed(|| clients[side].get(&path).text()).1);
        }
        let [small, large] = times.map(|mut times| *times.select_nth_unstable(50).1);
        let ratio = large.div_duration_f64(small);
        println!("{store:?}, median {name}: {small:.2?} and {large:.2?}, {ratio:.2} times");
    }
    println!("{store:?}: peak memory while serving {} MB", peak_megabytes(&servers[1]));
}

/// A word that only this run has, so that the words grow in number as fast as the runs.
fn topic(number: u64) -> String {
    format!("topic{number}x")
}

/// With runs of 1,000 samples, five to a thread.
fn fill(client: &Client, runs: u64) {
    std::thread::scope(|scope| {
        for first in 0..4 {
            let push = move |number| {
                let mut result = result(number, 100, Status::Done);
                result.title += &format!(" of {}", topic(number));
                result.plan.as_mut().unwrap().thread = Some((number / 5).to_string());
                client.push(&result).text();
            };
            scope.spawn(move || (first..runs).step_by(4).for_each(push));
        }
    });
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

fn peak_megabytes(server: &Server) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024 / 1_000_000
}
