//! One thread's clients on one target, and how they spend a turn.

use super::Options;
use super::arrivals::Arrivals;
use super::measurement::{Counts, Latencies};
use super::turn::{Counted, Counting, Progress, Turn};
use crate::error::Error;
use crate::event_loop::EventLoop;
use crate::system::{Nanos, nanos, now};
use std::collections::VecDeque;

pub struct ClientGroup {
    pub event_loop: EventLoop,
    pub latencies: Latencies,
    latency_limit: Nanos,
    arrivals: Option<Arrivals>,
}

impl ClientGroup {
    pub fn new(mut event_loop: EventLoop, options: &Options) -> Self {
        if options.connect {
            event_loop.connect_for_each_transaction();
        }
        let share = event_loop.clients.len() as f64 / event_loop.program.load.clients as f64;
        let random = &event_loop.clients[0].arrival_times;
        Self {
            arrivals: options.rate.map(|rate| Arrivals::new(random.clone(), rate * share)),
            latency_limit: options.latency_limit.map_or(Nanos::MAX, nanos),
            latencies: Latencies::default(),
            event_loop,
        }
    }

    pub fn take_turn(&mut self, turn: &Turn) -> Result<Counts, Error> {
        let counts = match turn.timing.counting {
            Counting::Scheduled => self.run_on_schedule(turn),
            _ => self.run_back_to_back(turn),
        }?;
        self.event_loop.await_exits();
        Ok(counts)
    }

    fn run_back_to_back(&mut self, turn: &Turn) -> Result<Counts, Error> {
        let mut counts = Counts::default();
        let mut running = self.event_loop.clients.len();
        let mut progress = vec![Progress::default(); running];
        (0..running).try_for_each(|index| self.event_loop.begin(index, turn.started))?;
        while running > 0 {
            let (index, began) = self.event_loop.next_finished(&turn.abandoned)?;
            let counted = turn.count(&mut progress[index], began, now);
            let outcome = self.outcome(index)?;
            if turn.timing.counting == Counting::Batch {
                counts.batch_time = counted.ended - turn.started;
            }
            // The node gets its next transaction first, and works while this one is counted.
            match counted.again {
                true => self.event_loop.begin(index, counted.ended)?,
                false => running -= 1,
            }
            self.record(&mut counts, outcome, &counted, Start { scheduled: began, began })?;
        }
        Ok(counts)
    }

    /// The schedule pauses at the first moment past the turn's end at which a client is free. So
    /// no arrival waits for the other targets' turns, and none is spared its wait for a client.
    fn run_on_schedule(&mut self, turn: &Turn) -> Result<Counts, Error> {
        let mut arrivals = self.arrivals.take().expect("only a rate makes scheduled turns");
        arrivals.granted += turn.timing.window;
        // This turns the schedule's time into the host's.
        let origin = now() - arrivals.paused_at;
        let clients = self.event_loop.clients.len();
        let mut free = VecDeque::from_iter((0..clients).map(|index| (index, arrivals.paused_at)));
        let mut scheduled = vec![0; clients];
        let mut counts = Counts::default();
        let mut paused = false;
        while !paused || free.len() < clients {
            let mut wake = Nanos::MAX;
            if !paused && let Some(&(index, free_since)) = free.front() {
                counts.skipped +=
                    arrivals.skip_until(free_since.saturating_sub(self.latency_limit));
                let (time, end) = (now() - origin, arrivals.granted);
                // What was due in the turn still starts in it, unless it had to wait for a client.
                if arrivals.next <= time && arrivals.next.max(free_since) < end {
                    free.pop_front();
                    scheduled[index] = origin + arrivals.take();
                    self.event_loop.begin(index, origin + time)?;
                    continue;
                }
                if time >= end {
                    (paused, arrivals.paused_at) = (true, end.max(free_since));
                    continue;
                }
                wake = origin + arrivals.next.min(end);
            }
            if let Some((index, began)) = self.event_loop.next_finished_by(wake, &turn.abandoned)? {
                let ended = now();
                free.push_back((index, ended - origin));
                let into_turn =
                    (ended - origin + turn.timing.window).saturating_sub(arrivals.granted);
                let position = Some(turn.measured_before + into_turn);
                let counted = Counted { ended, share: 1.0, sampled: true, position, again: false };
                let start = Start { scheduled: scheduled[index], began };
                self.record(&mut counts, self.outcome(index)?, &counted, start)?;
            }
        }
        self.arrivals = Some(arrivals);
        Ok(counts)
    }

    fn outcome(&self, index: usize) -> Result<Outcome, Error> {
        let client = &self.event_loop.clients[index];
        if client.replies.in_transaction_block {
            let message = "the script ends inside a transaction; finish it with COMMIT";
            return Err(self.event_loop.program.error(client.position(), message));
        }
        Ok(if client.replies.conflicted { Outcome::Conflicted } else { Outcome::Succeeded })
    }

    fn record(
        &mut self,
        counts: &mut Counts,
        outcome: Outcome,
        counted: &Counted,
        start: Start,
    ) -> Result<(), Error> {
        counts.busy += counted.ended - start.began;
        if let Outcome::Conflicted = outcome {
            counts.failed += 1;
            return Ok(());
        }
        counts.succeeded += 1;
        counts.credit += counted.share;
        let latency = counted.ended - start.scheduled;
        if let Some(position) = counted.position {
            self.latencies.record_in_series(position, latency);
        }
        if counted.sampled {
            counts.sampled += 1;
            counts.sampled_time += u128::from(latency);
            counts.lag += u128::from(start.began - start.scheduled);
            counts.late += u64::from(latency > self.latency_limit);
            self.latencies.histogram.record(latency).map_err(Error::system)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Outcome {
    Succeeded,
    Conflicted,
}

/// The two differ only at a fixed rate.
#[derive(Clone, Copy)]
struct Start {
    scheduled: Nanos,
    began: Nanos,
}
