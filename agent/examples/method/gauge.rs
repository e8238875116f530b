//! How fast the host was during each of a run's pgbench trials.
//!
//! A shared core runs at half speed whenever a neighbour uses its other thread, which is most of the
//! spread between pgbench runs. A loop of a few microseconds, timed on every CPU, sees the same.

use crate::agent;
use crate::rounds::mean;
use anyhow::{Result, ensure};
use patchbench_model::RunResult;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::hint::black_box;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(4);

/// The result of an isolated run, and the host's speed for each of its trials.
pub fn run(flags: &str) -> Result<(RunResult, Vec<f64>)> {
    let open_to_all = std::fs::Permissions::from_mode(0o755);
    let scratch = tempfile::Builder::new().permissions(open_to_all).tempdir_in("/var/tmp")?;
    let mut command = agent::command(flags)?;
    command.env("PATCHBENCH_SCRATCH", scratch.path());
    let (allowed, done) = (sched_getaffinity(None)?, &AtomicBool::new(false));

    std::thread::scope(|scope| {
        let cpus = (0..CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu));
        let gauges: Vec<_> =
            cpus.map(|cpu| (cpu, scope.spawn(move || speeds(cpu, done)))).collect();
        let trials = scope.spawn(|| pgbench_runs(scratch.path(), done));
        let result = agent::result_of(&mut command);
        done.store(true, Relaxed);

        let (result, trials) = (result?, trials.join().expect("the watcher ends"));
        ensure!(trials.len() == result.trials.len(), "pgbench's runs do not match the trials");
        let mut readings = Vec::new();
        for (cpu, gauge) in gauges {
            if result.settings[0].shared_cpu.is_none_or(|shared| shared == cpu) {
                readings.extend(gauge.join().expect("the gauge ends")?);
            }
        }
        let during = |trial: &Range<Instant>| {
            let inside = readings.iter().filter(|(at, _)| trial.contains(at));
            mean(&Vec::from_iter(inside.map(|(_, speed)| *speed)))
        };
        Ok((result, trials.iter().map(during).collect()))
    })
}

fn speeds(cpu: usize, done: &AtomicBool) -> Result<Vec<(Instant, f64)>> {
    let mut only = CpuSet::new();
    only.set(cpu);
    sched_setaffinity(None, &only)?;
    let work = || (0..250).for_each(|number| drop(black_box(format!("{} abc", number * 7919))));
    let mut readings = Vec::new();
    while !done.load(Relaxed) {
        std::thread::sleep(INTERVAL);
        // Once untimed, or what the server left in the caches would be measured.
        work();
        let started = Instant::now();
        work();
        readings.push((started, started.elapsed().as_secs_f64().recip()));
    }
    Ok(readings)
}

/// A trial's pgbench keeps a log in a work folder, which goes when the trial ends.
fn pgbench_runs(scratch: &Path, done: &AtomicBool) -> Vec<Range<Instant>> {
    let is_log =
        |entry: walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"log.");
    let (mut runs, mut started) = (Vec::new(), None);
    while !done.load(Relaxed) {
        std::thread::sleep(5 * INTERVAL);
        if walkdir::WalkDir::new(scratch).max_depth(3).into_iter().flatten().any(is_log) {
            started.get_or_insert_with(Instant::now);
        } else {
            runs.extend(started.take().map(|started| started..Instant::now()));
        }
    }
    runs
}
