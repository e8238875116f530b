//! What was counted on one target.

use crate::error::Error;
use crate::system::{Nanos, SECOND};
use hdrhistogram::Histogram;
use std::time::Duration;

const MILLISECOND: f64 = 1e6;

/// Sums over transactions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub succeeded: u64,
    pub failed: u64,
    /// The latencies of both kinds.
    pub busy: Nanos,
    /// The successes inside windows, straddlers in part.
    pub credit: f64,
    /// The successes that began inside windows, and their latencies.
    pub sampled: u64,
    pub sampled_time: Nanos,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.busy += other.busy;
        self.credit += other.credit;
        self.sampled += other.sampled;
        self.sampled_time += other.sampled_time;
    }

    pub fn mean_latency(&self) -> Option<Nanos> {
        self.busy.checked_div(self.succeeded + self.failed)
    }
}

/// Sums over one target's turns.
#[derive(Clone, Default)]
pub struct Totals {
    pub counts: Counts,
    pub windows: Nanos,
    /// With ramps and drains.
    pub wall: Nanos,
    /// For each thread.
    pub cpu: Vec<Nanos>,
    pub error: Option<Error>,
}

/// In nanoseconds, to three digits. It grows to fit, which it has done after a few transactions.
pub fn new_histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three digits are allowed")
}

/// It always holds at least one successful transaction.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// Transactions that succeeded, in ramps and drains too.
    pub executed: u64,
    /// Those that met a serialization failure or deadlock. They are not among `executed`.
    pub failed: u64,
    pub client_cpu: Duration,
    /// The busiest client thread's CPU time over the length of this target's turns.
    pub busiest_thread_share: f64,
    /// The time over which throughput was counted.
    pub measured: Duration,
    /// The length of this target's turns, with ramps and drains.
    pub wall: Duration,
    counts: Counts,
    latencies: Histogram<u64>,
}

impl Measurement {
    pub(super) fn new(total: Totals, latencies: Histogram<u64>) -> Result<Self, Error> {
        let Totals { counts, windows, wall, cpu, error } = total;
        if let Some(error) = error {
            return Err(error);
        }
        if counts.sampled == 0 {
            return Err(Error::NoTransactions { failed: counts.failed });
        }
        Ok(Self {
            executed: counts.succeeded,
            failed: counts.failed,
            client_cpu: Duration::from_nanos(cpu.iter().sum()),
            busiest_thread_share: cpu.into_iter().max().unwrap_or(0) as f64 / wall as f64,
            measured: Duration::from_nanos(windows),
            wall: Duration::from_nanos(wall),
            counts,
            latencies,
        })
    }

    pub fn tps(&self) -> f64 {
        self.counts.credit * SECOND as f64 / self.measured.as_nanos() as f64
    }

    pub fn latency_mean_ms(&self) -> f64 {
        self.counts.sampled_time as f64 / self.counts.sampled as f64 / MILLISECOND
    }

    /// `q` is from 0 to 1.
    pub fn latency_quantile_ms(&self, q: f64) -> f64 {
        self.latencies.median_equivalent(self.latencies.value_at_quantile(q)) as f64 / MILLISECOND
    }

    /// Makes this the measurement of both together.
    pub fn merge(&mut self, other: &Measurement) {
        let busiest = |part: &Self| part.busiest_thread_share * part.wall.as_secs_f64();
        let wall = self.wall + other.wall;
        self.busiest_thread_share = (busiest(self) + busiest(other)) / wall.as_secs_f64();
        self.wall = wall;
        self.executed += other.executed;
        self.failed += other.failed;
        self.client_cpu += other.client_cpu;
        self.measured += other.measured;
        self.counts.add(&other.counts);
        self.latencies += &other.latencies;
    }
}
