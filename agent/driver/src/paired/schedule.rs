//! Whose turn comes next, and how long it is.

use super::measurement::Totals;
use super::turn::{Counting, Timing};
use super::{Options, Turns};
use crate::random::Random;
use crate::system::{FOREVER, Nanos, SECOND, nanos};

const WARM_UP_TURN: Nanos = SECOND / 50;
/// With several clients, in mean latencies of the slowest target.
const WINDOW_LATENCIES: Nanos = 3;
const RAMP_LATENCIES: Nanos = 2;
/// At a fixed rate a turn starts with no client busy, so it must be long enough to forget that.
const SCHEDULED_TURN: Nanos = SECOND / 20;
const SCHEDULED_LATENCIES: Nanos = 20;

pub trait Schedule: Send {
    /// The targets of the next few turns, which share one timing; none at the end.
    fn next_block(&mut self, totals: &[Totals]) -> (Vec<usize>, Timing);
}

fn working(totals: &[Totals]) -> impl Iterator<Item = (usize, &Totals)> {
    totals.iter().enumerate().filter(|(_, total)| total.error.is_none())
}

/// Gives every target turns until it has worked for `each`, and at least one.
pub struct WarmUp {
    pub each: Nanos,
}

impl Schedule for WarmUp {
    fn next_block(&mut self, totals: &[Totals]) -> (Vec<usize>, Timing) {
        let cold = working(totals).filter(|(_, total)| total.wall < self.each.max(1));
        let window = self.each.min(WARM_UP_TURN);
        let timing =
            Timing { settle: 0, longest_ramp: 0, window, counting: Counting::WholeTransactions };
        (cold.map(|(target, _)| target).collect(), timing)
    }
}

/// A random order of the targets and then its mirror image, so that a linear drift cancels, until
/// every target has been measured for long enough.
pub struct Mirrored {
    each: Nanos,
    shortest: Nanos,
    order: Random,
    clients: usize,
    options: Options,
    /// Each target's mean latency before this measurement.
    latencies: Vec<Nanos>,
}

impl Mirrored {
    pub fn new(turns: &Turns, clients: usize, options: Options, latencies: Vec<Nanos>) -> Self {
        let (each, shortest) = (nanos(turns.each).max(1), nanos(turns.shortest).max(1));
        Self { each, shortest, order: Random::new(turns.seed), clients, options, latencies }
    }

    fn timing(&self, slowest: Nanos) -> Timing {
        if self.options.rate.is_some() {
            // A mirrored block has two turns for each target.
            let shortest = self.shortest.max(SCHEDULED_TURN.min(self.each.div_ceil(2)));
            let window = shortest.max(SCHEDULED_LATENCIES * slowest);
            return Timing { settle: 0, longest_ramp: 0, window, counting: Counting::Scheduled };
        }
        if self.clients > 1 && self.options.batches {
            return Timing { settle: 0, longest_ramp: 0, window: 0, counting: Counting::Batch };
        }
        if self.clients > 1 {
            return Timing {
                settle: slowest,
                longest_ramp: self.shortest.max(RAMP_LATENCIES * slowest),
                window: self.shortest.max(WINDOW_LATENCIES * slowest),
                counting: Counting::Shares,
            };
        }
        Timing {
            settle: 0,
            // A short first transaction is skipped, since cold caches are much of its time.
            // So is the first to connect, which unlike the others follows no backend's exit.
            longest_ramp: if slowest <= self.shortest || self.options.connect {
                FOREVER
            } else {
                0
            },
            // Under one latency, so that a slightly quick transaction still ends the turn.
            window: self.shortest.max(slowest / 4 * 3),
            counting: Counting::WholeTransactions,
        }
    }
}

impl Schedule for Mirrored {
    fn next_block(&mut self, totals: &[Totals]) -> (Vec<usize>, Timing) {
        let latency = |(target, total): (usize, &Totals)| {
            total.counts.mean_latency().unwrap_or(self.latencies[target])
        };
        let mut timing = self.timing(working(totals).map(latency).max().unwrap_or(0));
        // Transactions that were far slower than foreseen may all have straddled their windows.
        let unsampled = |total: &Totals| total.counts.sampled + total.counts.failed == 0;
        if !working(totals).any(|(_, total)| total.windows < self.each || unsampled(total)) {
            return (Vec::new(), timing);
        }
        if let [only] = totals
            && timing.counting != Counting::Batch
        {
            timing.window = timing.window.max(self.each.saturating_sub(only.windows));
            return (vec![0], timing);
        }
        let mut block: Vec<_> = working(totals).map(|(target, _)| target).collect();
        for last in 1..block.len() {
            block.swap(last, self.order.below(last as u64 + 1) as usize);
        }
        (block.iter().chain(block.iter().rev()).copied().collect(), timing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;
    use std::time::Duration;

    #[test]
    fn blocks_are_mirrored_permutations_sized_by_the_slowest_target() {
        let turns =
            Turns { each: Duration::from_secs(1), shortest: Duration::from_millis(5), seed: 7 };
        let mut schedule = Mirrored::new(&turns, 8, Options::default(), vec![1000, SECOND, 1000]);
        let mut orders = BTreeSet::new();
        for _ in 0..100 {
            let (block, timing) = schedule.next_block(&vec![Totals::default(); 3]);
            assert_eq!(timing.window, WINDOW_LATENCIES * SECOND);
            assert!(block.len() == 6 && block.iter().eq(block.iter().rev()));
            assert_eq!(BTreeSet::from_iter(&block[..3]).len(), 3);
            orders.insert(block);
        }
        assert_eq!(orders.len(), 6);
    }
}
