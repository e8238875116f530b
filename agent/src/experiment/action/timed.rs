//! What every action does, and what it reports.

use crate::experiment::instance::Instance;
use crate::os::seed::Seed;
use patchbench_model::metrics::{LATE, LATENCY_MEAN, LATENCY_P50, LATENCY_P99, LATENCY_P99_9, TPS};
use patchbench_model::options::CellOptions;
use patchbench_model::sample::Samples;
use patchbench_model::time_series::Point;
use std::time::Duration;

/// It works on one instance, or on several in turns. Errors are left with the instance that caused them.
pub trait Action<'a> {
    fn warm_up(&mut self, instances: &mut [Instance<'a>], each: Duration);
    /// Comes between a reset and the next run, untimed.
    fn after_reset(&mut self, _instances: &mut [Instance<'a>]) {}
    /// The instances' meters cover its timed work, and have ended when it returns.
    fn run(&mut self, instances: &mut [Instance<'a>], each: Duration, seed: Seed);
    /// Ends its sessions. It opens new ones when it needs them.
    fn close(&mut self) {}
    fn tally(&self, instance: usize) -> Option<Tally>;
}

/// What one instance did in all calls of [`Action::run`].
#[derive(Default)]
pub struct Tally {
    pub samples: Samples,
    pub transactions: u64,
    /// These met a serialization failure or a deadlock.
    pub failed: u64,
    /// How much of a core the busiest client thread used.
    pub client_share: f64,
    /// One for each whole second of repeated scripts.
    pub seconds: Vec<Point>,
}

/// What the clients of repeated scripts counted.
pub struct Throughput<Q> {
    pub tps: f64,
    pub mean_ms: f64,
    /// The number of latencies behind the mean and the quantiles.
    pub latencies: u64,
    pub quantile_ms: Q,
    /// The share of the transactions that were skipped or ended after the latency limit.
    pub late: f64,
}

impl<Q: Fn(f64) -> f64> Throughput<Q> {
    /// A metric that is unknown is left out.
    pub fn samples(self, options: &CellOptions) -> Samples {
        let quantile =
            |quantile, least| (self.latencies >= least).then(|| (self.quantile_ms)(quantile));
        let samples = [
            (TPS, Some(self.tps)),
            (LATENCY_MEAN, Some(self.mean_ms)),
            (LATENCY_P50, quantile(0.5, 1)),
            (LATENCY_P99, quantile(0.99, 1)),
            (LATENCY_P99_9, quantile(0.999, 1000)),
            (LATE, options.latency_limit.map(|_| 100.0 * self.late)),
        ];
        let known = |(metric, value): (&str, Option<f64>)| {
            Some((metric.to_owned(), value.filter(|it| it.is_finite())?))
        };
        samples.into_iter().filter_map(known).collect()
    }
}

/// `each`, or longer where a fixed rate would bring too few transactions in it.
pub fn long_enough(each: Duration, options: &CellOptions) -> Duration {
    const FEWEST_ARRIVALS: f64 = 20.0;
    each.max(options.rate.map_or(each, |rate| Duration::from_secs_f64(FEWEST_ARRIVALS / rate)))
}
