//! One client thread: its clients on every target, and its part of each turn.

use super::coordinator::Coordinator;
use super::group::ClientGroup;
use crate::error::Error;
use crate::system::{Pinned, thread_cpu};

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

/// Without this, the other threads would wait for ever for one that panicked.
struct StopOnPanic<'a, 'b>(&'a Coordinator<'b>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(&Error::system("a thread panicked"));
        }
    }
}
