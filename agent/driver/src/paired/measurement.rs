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
    /// The time that both kinds took once they had begun.
    pub busy: Nanos,
    /// The successes inside windows, straddlers in part.
    pub credit: f64,
    /// The successes that began inside windows, and their latencies.
    pub sampled: u64,
    /// Latencies grow without bound when a node cannot keep up with a rate, so this is wide.
    pub sampled_time: u128,
    /// The part of `sampled_time` that passed before the transactions began.
    pub lag: u128,
    /// The sampled ones that took longer than the latency limit.
    pub late: u64,
    pub skipped: u64,
    /// How long batches took, from their turn's start.
    pub batch_time: Nanos,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.busy += other.busy;
        self.credit += other.credit;
        self.sampled += other.sampled;
        self.sampled_time += other.sampled_time;
        self.lag += other.lag;
        self.late += other.late;
        self.skipped += other.skipped;
        self.batch_time += other.batch_time;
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
    pub by_thread: Vec<Counts>,
    pub error: Option<Error>,
}

/// The successful transactions that ended in one second of measured time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Second {
    pub transactions: u64,
    latencies: u128,
}

impl Second {
    /// A second in which no transaction ended has none.
    pub fn latency_mean_ms(&self) -> Option<f64> {
        let mean = self.latencies.checked_div(self.transactions.into())?;
        Some(mean as f64 / MILLISECOND)
    }
}

#[derive(Clone, Debug)]
pub struct Latencies {
    /// It holds nanoseconds to three digits, and has grown to fit after a few transactions.
    pub histogram: Histogram<u64>,
    seconds: Vec<Second>,
}

impl Default for Latencies {
    fn default() -> Self {
        Self {
            histogram: Histogram::new(3).expect("three digits are allowed"),
            seconds: Vec::new(),
        }
    }
}

impl Latencies {
    pub fn clear(&mut self) {
        self.histogram.reset();
        self.seconds.clear();
    }

    pub fn record_in_series(&mut self, position: Nanos, latency: Nanos) {
        let one = Second { transactions: 1, latencies: latency.into() };
        self.add_to_second((position / SECOND) as usize, one);
    }

    /// Adds what another thread saw at the same time.
    pub fn add(&mut self, other: &Self) {
        self.histogram += &other.histogram;
        (0..).zip(&other.seconds).for_each(|(index, second)| self.add_to_second(index, *second));
    }

    fn add_to_second(&mut self, index: usize, more: Second) {
        if index >= self.seconds.len() {
            self.seconds.resize(index + 1, Second::default());
        }
        self.seconds[index].transactions += more.transactions;
        self.seconds[index].latencies += more.latencies;
    }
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
    latencies: Latencies,
}

impl Measurement {
    pub(super) fn new(total: Totals, mut latencies: Latencies) -> Result<Self, Error> {
        let Totals { mut counts, windows, wall, cpu, by_thread, error } = total;
        if let Some(error) = error {
            return Err(error);
        }
        if counts.sampled == 0 {
            return Err(Error::NoTransactions { failed: counts.failed });
        }
        if counts.batch_time > 0 {
            // A CPU that finished first was idle only because the turn was ending.
            let rate = |thread: &Counts| thread.credit / thread.batch_time as f64;
            counts.credit = by_thread.iter().map(rate).sum::<f64>() * windows as f64;
        }
        latencies.seconds.resize((windows / SECOND) as usize, Second::default());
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
        let histogram = &self.latencies.histogram;
        histogram.median_equivalent(histogram.value_at_quantile(q)) as f64 / MILLISECOND
    }

    /// The number of latencies behind the mean and the quantiles. p99.9 needs several thousand.
    pub fn sampled(&self) -> u64 {
        self.counts.sampled
    }

    /// How many of the [`sampled`](Self::sampled) ones exceeded the latency limit.
    pub fn late(&self) -> u64 {
        self.counts.late
    }

    /// How many never ran, because they were past the latency limit before a client was free.
    pub fn skipped(&self) -> u64 {
        self.counts.skipped
    }

    /// The mean time from a transaction's scheduled start to its real one. It is part of latency.
    pub fn lag_mean_ms(&self) -> f64 {
        self.counts.lag as f64 / self.counts.sampled as f64 / MILLISECOND
    }

    /// Each whole second of the measured time. Merging puts the other's seconds after these.
    pub fn seconds(&self) -> &[Second] {
        &self.latencies.seconds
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
        self.latencies.histogram += &other.latencies.histogram;
        self.latencies.seconds.extend(&other.latencies.seconds);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_thread_s_batches_count_over_its_own_time() {
        let thread =
            |batch_time| Counts { credit: 4.0, sampled: 4, batch_time, ..Counts::default() };
        let by_thread = vec![thread(SECOND), thread(2 * SECOND)];
        let mut total = Totals { windows: 2 * SECOND, wall: 2 * SECOND, ..Totals::default() };
        by_thread.iter().for_each(|counts| total.counts.add(counts));
        let measured = Measurement::new(Totals { by_thread, ..total }, Latencies::default());
        assert!((measured.unwrap().tps() - 6.0).abs() < 1e-9);
    }
}
