//! One client thread: its clients on every target, and its part of each turn.

use super::conductor::Conductor;
use super::measurement::{Counts, new_histogram};
use super::turn::{Progress, Turn};
use crate::crew::Crew;
use crate::error::Error;
use crate::system::{Pinned, now, thread_cpu};
use hdrhistogram::Histogram;

/// A thread's clients on one target.
pub struct Lane {
    pub crew: Crew,
    progress: Vec<Progress>,
    pub latencies: Histogram<u64>,
}

/// `lanes` has an entry for each target, empty once it has failed.
pub fn work(conductor: &Conductor, thread: usize, cpus: &[usize], lanes: &mut [Option<Lane>]) {
    let _guard = StopOnPanic(conductor);
    let _pinned = match Pinned::to(cpus) {
        Ok(pinned) => pinned,
        Err(error) => return conductor.stop(&error),
    };
    while let Some(turn) = conductor.next_turn() {
        let lane = &mut lanes[turn.target];
        let cpu_before = thread_cpu();
        let outcome = lane.as_mut().expect("a failed target gets no turn").take_turn(&turn);
        let failed = outcome.is_err();
        conductor.report(&turn, thread, thread_cpu() - cpu_before, outcome);
        if failed {
            // Closing at once frees its locks, and stops its backends before the next turn.
            *lane = None;
        }
    }
}

impl Lane {
    pub fn new(crew: Crew) -> Self {
        let progress = vec![Progress::default(); crew.clients.len()];
        Self { crew, progress, latencies: new_histogram() }
    }

    fn take_turn(&mut self, turn: &Turn) -> Result<Counts, Error> {
        let mut counts = Counts::default();
        let mut running = self.progress.len();
        self.progress.fill(Progress::default());
        (0..running).try_for_each(|index| self.crew.begin(index, turn.started))?;
        while running > 0 {
            let (index, began) = self.crew.next_finished(&turn.abandoned)?;
            let ruling = turn.judge(&mut self.progress[index], began, now);
            let client = &self.crew.clients[index];
            if client.replies.in_transaction_block {
                let message = "the script ends inside a transaction; finish it with COMMIT";
                return Err(self.crew.program.error(client.position(), message));
            }
            let conflicted = client.replies.conflicted;
            // The server gets its next transaction first, and works while this one is counted.
            match ruling.again {
                true => self.crew.begin(index, ruling.ended)?,
                false => running -= 1,
            }
            let latency = ruling.ended - began;
            counts.busy += latency;
            if conflicted {
                counts.failed += 1;
                continue;
            }
            counts.succeeded += 1;
            counts.credit += ruling.share;
            if ruling.sampled {
                counts.sampled += 1;
                counts.sampled_time += latency;
                self.latencies.record(latency).map_err(Error::system)?;
            }
        }
        Ok(counts)
    }
}

/// Without this, the other threads would wait for ever for one that panicked.
struct StopOnPanic<'a, 'b>(&'a Conductor<'b>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(&Error::system("a thread panicked"));
        }
    }
}
