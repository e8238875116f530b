//! One client thread: its clients on every target, and its part of each turn.

use super::coordinator::Coordinator;
use super::measurement::{Counts, new_histogram};
use super::turn::{Progress, Turn};
use crate::error::Error;
use crate::event_loop::EventLoop;
use crate::system::{Pinned, now, thread_cpu};
use hdrhistogram::Histogram;

/// A thread's clients on one target.
pub struct ClientGroup {
    pub event_loop: EventLoop,
    progress: Vec<Progress>,
    pub latencies: Histogram<u64>,
}

/// `groups` has an entry for each target, empty once it has failed.
pub fn work(
    coordinator: &Coordinator,
    thread: usize,
    cpus: &[usize],
    groups: &mut [Option<ClientGroup>],
) {
    let _guard = StopOnPanic(coordinator);
    let _pinned = match Pinned::to(cpus) {
        Ok(pinned) => pinned,
        Err(error) => return coordinator.stop(&error),
    };
    while let Some(turn) = coordinator.next_turn() {
        let group = &mut groups[turn.target];
        let cpu_before = thread_cpu();
        let outcome = group.as_mut().expect("a failed target gets no turn").take_turn(&turn);
        let failed = outcome.is_err();
        coordinator.report(&turn, thread, thread_cpu() - cpu_before, outcome);
        if failed {
            // Closing at once frees its locks, and stops its backends before the next turn.
            *group = None;
        }
    }
}

impl ClientGroup {
    pub fn new(event_loop: EventLoop) -> Self {
        let progress = vec![Progress::default(); event_loop.clients.len()];
        Self { event_loop, progress, latencies: new_histogram() }
    }

    fn take_turn(&mut self, turn: &Turn) -> Result<Counts, Error> {
        let mut counts = Counts::default();
        let mut running = self.progress.len();
        self.progress.fill(Progress::default());
        (0..running).try_for_each(|index| self.event_loop.begin(index, turn.started))?;
        while running > 0 {
            let (index, began) = self.event_loop.next_finished(&turn.abandoned)?;
            let counted = turn.count(&mut self.progress[index], began, now);
            let client = &self.event_loop.clients[index];
            if client.replies.in_transaction_block {
                let message = "the script ends inside a transaction; finish it with COMMIT";
                return Err(self.event_loop.program.error(client.position(), message));
            }
            let conflicted = client.replies.conflicted;
            // The node gets its next transaction first, and works while this one is counted.
            match counted.again {
                true => self.event_loop.begin(index, counted.ended)?,
                false => running -= 1,
            }
            let latency = counted.ended - began;
            counts.busy += latency;
            if conflicted {
                counts.failed += 1;
                continue;
            }
            counts.succeeded += 1;
            counts.credit += counted.share;
            if counted.sampled {
                counts.sampled += 1;
                counts.sampled_time += latency;
                self.latencies.record(latency).map_err(Error::system)?;
            }
        }
        Ok(counts)
    }
}

/// Without this, the other threads would wait for ever for one that panicked.
struct StopOnPanic<'a, 'b>(&'a Coordinator<'b>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(&Error::system("a thread panicked"));
        }
    }
}
