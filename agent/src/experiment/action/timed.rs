//! What every action does, and what it reports.

use crate::experiment::instance::Instance;
use crate::os::seed::Seed;
use patchbench_model::sample::Samples;
use patchbench_model::workload::{LATENCY_MEAN, LATENCY_P50, LATENCY_P99, TPS};
use std::time::Duration;

/// It works on one instance, or on several in turns. Errors are left with the instance that caused them.
pub trait Action<'a> {
    fn warm_up(&mut self, instances: &mut [Instance<'a>], each: Duration);
    /// Comes between a reset and the next run, untimed.
    fn after_reset(&mut self, _instances: &[Instance<'a>], _seed: Seed) {}
    fn run(&mut self, instances: &mut [Instance<'a>], each: Duration, seed: Seed);
    fn tally(&self, instance: usize) -> Option<Tally>;
}

/// What one instance did in all calls of [`Action::run`].
pub struct Tally {
    pub samples: Samples,
    pub transactions: u64,
    /// These met a serialization failure or a deadlock.
    pub failed: u64,
    /// How much of a core the busiest client thread used.
    pub client_share: f64,
}

/// The metrics of repeated scripts. One that is unknown is left out.
pub fn throughput(tps: f64, mean_ms: f64, quantile_ms: impl Fn(f64) -> Option<f64>) -> Samples {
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
