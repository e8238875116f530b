//! The timed clients of one cell, on one server or on several in turns.

mod driven;
mod pgbench;
mod single;

use super::job::Job;
use super::lab::Lab;
use super::mode::Method;
use super::server::Server;
use crate::seed::Seed;
use patchbench_model::Mode;
use patchbench_model::sample::Samples;
use patchbench_model::workload::{LATENCY_MEAN, LATENCY_P50, LATENCY_P99, TPS};
use std::time::Duration;

/// What one server did in all calls of [`Clients::run`].
pub struct Tally {
    pub samples: Samples,
    pub transactions: u64,
    /// Serialization failures and deadlocks.
    pub failed: u64,
    /// How much of a core the busiest client thread used.
    pub client_share: f64,
}

/// Errors are left with the server that caused them.
pub trait Clients<'a> {
    fn warm_up(&mut self, servers: &mut [Server<'a>], each: Duration);
    /// Comes between a reset and the next run, untimed.
    fn after_reset(&mut self, _servers: &[Server<'a>], _seed: Seed) {}
    fn run(&mut self, servers: &mut [Server<'a>], each: Duration, seed: Seed);
    fn tally(&self, server: usize) -> Option<Tally>;
}

/// All servers get the same random stream from `seed`.
pub fn connect<'a>(
    lab: &'a Lab<'a>,
    job: &'a Job<'a>,
    method: Method,
    servers: &mut [Server<'a>],
    seed: Seed,
) -> Box<dyn Clients<'a> + 'a> {
    let Ok(load) = &job.load else { return Box::new(pgbench::Pgbench::new(lab, job, None, seed)) };
    let mut load = patchbench_driver::Load { seed: seed.0, ..load.clone() };
    if let Some(cpu) = method.shared_cpu {
        load.cpus = vec![cpu];
        for server in servers.iter_mut() {
            server.attempt(|server| server.cluster.pin_new_backends(cpu));
        }
    }
    if !job.repeats_scripts() {
        Box::new(single::Single::connect(job, &load, servers))
    } else if method.mode == Mode::Isolated
        && !job.any_script(patchbench_driver::Script::copies_from_client)
    {
        Box::new(pgbench::Pgbench::new(lab, job, Some(load), seed))
    } else {
        Box::new(driven::Driven::connect(job, load, servers))
    }
}

fn throughput(tps: f64, mean_ms: f64, quantile_ms: impl Fn(f64) -> Option<f64>) -> Samples {
    let samples = [
        (TPS, Some(tps)),
        (LATENCY_MEAN, Some(mean_ms)),
        (LATENCY_P50, quantile_ms(0.5)),
        (LATENCY_P99, quantile_ms(0.99)),
    ];
    samples
        .into_iter()
        .filter_map(|(metric, value)| {
            Some((metric.to_owned(), value.filter(|value| value.is_finite())?))
        })
        .collect()
}
