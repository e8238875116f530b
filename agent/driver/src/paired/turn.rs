//! One turn: which transactions count, and when its clients stop.
//!
//! With several clients, throughput is counted in a window that has the full load on both sides:
//! it opens after the ramp, and clients go on until each has finished the transaction that
//! straddles its end. A straddler counts by the share of its time that lies inside.

use crate::system::Nanos;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The window opens this long after every client has finished a transaction. At that very
    /// moment one has just begun, and a fresh transaction is shorter on average than one met at a
    /// random time, which would add up to 2% to throughput.
    pub settle: Nanos,
    /// It opens after this at the latest.
    pub longest_ramp: Nanos,
    pub window: Nanos,
    pub counting: Counting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counting {
    /// The window stretches to the end of the transaction under way, and nothing follows it.
    WholeTransactions,
    /// A transaction counts by the share of its time that lies in the window.
    Shares,
    /// A schedule says when transactions begin. All count, and there is no ramp.
    Scheduled,
    /// Each client runs one transaction, and the window lasts until the last has ended.
    Batch,
}

pub struct Turn {
    pub target: usize,
    pub started: Nanos,
    /// Some client failed, so the rest need not finish.
    pub abandoned: AtomicBool,
    pub timing: Timing,
    /// The target's earlier windows add up to this.
    pub measured_before: Nanos,
    ramp: Mutex<Ramp>,
    clients_in_window: AtomicUsize,
    stretched_window: AtomicU64,
}

struct Ramp {
    cold_clients: usize,
    opens: Option<Nanos>,
}

/// One client's way through a turn.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    warm: bool,
    /// Its copy of the ramp's end, which spares it the lock.
    opens: Option<Nanos>,
    past_window: bool,
}

/// What becomes of a finished transaction.
pub struct Counted {
    pub ended: Nanos,
    /// How much of it counts toward throughput, from 0 to 1.
    pub share: f64,
    /// It began in the window, which slow and fast ones are equally likely to do, so its latency is
    /// a fair sample.
    pub sampled: bool,
    /// Where it ended in the target's measured time, unless that was outside the window.
    pub position: Option<Nanos>,
    /// Its client runs another.
    pub again: bool,
}

impl Turn {
    pub fn new(target: usize, timing: Timing, clients: usize, started: Nanos) -> Self {
        Self {
            target,
            started,
            abandoned: AtomicBool::new(false),
            timing,
            measured_before: 0,
            ramp: Mutex::new(Ramp { cold_clients: clients, opens: None }),
            clients_in_window: AtomicUsize::new(clients),
            stretched_window: AtomicU64::new(timing.window),
        }
    }

    /// The counted time, once the turn is over.
    pub fn window(&self) -> Nanos {
        self.stretched_window.load(Relaxed)
    }

    pub fn count(&self, client: &mut Progress, began: Nanos, clock: impl Fn() -> Nanos) -> Counted {
        if self.timing.counting == Counting::Batch {
            let ended = clock();
            self.stretched_window.fetch_max(ended - self.started, Relaxed);
            let position = Some(self.measured_before + ended - self.started);
            return Counted { ended, share: 1.0, sampled: true, position, again: false };
        }
        let ended = if client.opens.is_some() { clock() } else { self.ramp_up(client, clock) };
        let Some(opens) = client.opens else {
            return Counted { ended, share: 0.0, sampled: false, position: None, again: true };
        };
        let closes = opens + self.timing.window;
        let position = ended.checked_sub(opens).map(|time| self.measured_before + time);
        if self.timing.counting == Counting::WholeTransactions {
            let counts = began >= opens;
            let again = !counts || ended < closes;
            if !again {
                self.stretched_window.fetch_max(ended - opens, Relaxed);
            }
            let position = position.filter(|_| counts);
            return Counted {
                ended,
                share: u8::from(counts).into(),
                sampled: counts,
                position,
                again,
            };
        }
        if ended >= closes && !std::mem::replace(&mut client.past_window, true) {
            self.clients_in_window.fetch_sub(1, Relaxed);
        }
        let inside = ended.min(closes).saturating_sub(began.max(opens));
        let sampled = (opens..closes).contains(&began);
        Counted {
            ended,
            share: match sampled && ended <= closes {
                true => 1.0,
                false => inside as f64 / (ended - began).max(1) as f64,
            },
            sampled,
            position: position.filter(|_| ended < closes),
            again: !client.past_window || self.clients_in_window.load(Relaxed) > 0,
        }
    }

    /// Reads the clock under the lock, so that no thread discards a transaction that ended after
    /// another thread opened the window.
    fn ramp_up(&self, client: &mut Progress, clock: impl Fn() -> Nanos) -> Nanos {
        let mut ramp = self.ramp.lock().expect("no thread panics in the ramp");
        let time = clock();
        ramp.cold_clients -= usize::from(!std::mem::replace(&mut client.warm, true));
        let latest = self.started + self.timing.longest_ramp;
        if ramp.cold_clients == 0 || time >= latest {
            client.opens = Some(*ramp.opens.get_or_insert(latest.min(time + self.timing.settle)));
        }
        time
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;
    use crate::system::FOREVER;

    const MEAN_WORK: Nanos = 1000;

    /// Throughput over the true one, on a simulated node whose cores serve clients in order of
    /// arrival. With more clients than cores, ramp and drain both see shorter latencies.
    fn measured_over_true(clients: usize, cores: usize, timing: Timing) -> f64 {
        let (mut random, mut credit, mut time) = (Random::new(1), 0.0, 0);
        for _ in 0..3000 {
            let turn = Turn::new(0, timing, clients, 0);
            let mut free_at = vec![0; cores];
            let mut serve = |arrival: Nanos| {
                let core = free_at.iter_mut().min().unwrap();
                *core = arrival.max(*core) + MEAN_WORK / 10 + random.below(MEAN_WORK * 18 / 10 + 1);
                *core
            };
            let mut running =
                Vec::from_iter((0..clients).map(|_| (serve(0), 0, Progress::default())));
            while let Some(first) = (0..running.len()).min_by_key(|index| running[*index].0) {
                let (ended, began, mut progress) = running.swap_remove(first);
                let counted = turn.count(&mut progress, began, || ended);
                credit += counted.share;
                if counted.again {
                    running.push((serve(ended), ended, progress));
                }
            }
            time += turn.window();
        }
        credit * MEAN_WORK as f64 / time as f64 / cores.min(clients) as f64
    }

    #[test]
    fn neither_ramp_nor_drain_biases_throughput() {
        for (clients, cores) in [(2, 2), (4, 2), (8, 2), (8, 1), (8, 8)] {
            let latency = MEAN_WORK * (clients / cores) as Nanos;
            let timing = Timing {
                settle: latency,
                longest_ramp: 2 * latency,
                window: 3 * latency,
                counting: Counting::Shares,
            };
            let ratio = measured_over_true(clients, cores, timing);
            assert!((ratio - 1.0).abs() < 0.01, "{ratio} with {clients} clients on {cores} cores");
        }
    }

    #[test]
    fn one_client_counts_whole_transactions_over_their_own_time() {
        for longest_ramp in [0, FOREVER] {
            let ratio = measured_over_true(
                1,
                1,
                Timing {
                    settle: 0,
                    longest_ramp,
                    window: 2500,
                    counting: Counting::WholeTransactions,
                },
            );
            assert!((ratio - 1.0).abs() < 0.015, "{ratio}");
        }
    }
}
