//! The memory of backends that end before their meter is read.

use crate::os::process::Process;
use std::collections::HashSet;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Looks at the postmasters' new children now and then. The kernel keeps each one's peak, so a look
/// near its end is enough.
pub struct Sampler {
    stop: Sender<()>,
    thread: JoinHandle<Option<u64>>,
}

impl Sampler {
    pub fn start(postmasters: Vec<Process>, known: HashSet<Process>) -> Self {
        const SHORTEST_PAUSE: Duration = Duration::from_millis(3);
        const LONGEST_PAUSE: Duration = Duration::from_millis(100);
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            let (started, mut peak, mut pause) = (Instant::now(), None, SHORTEST_PAUSE);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let before = thread_time();
                let children = postmasters.iter().flat_map(|postmaster| postmaster.children());
                let new = children.filter(|child| !known.contains(child));
                peak = new.filter_map(Process::peak_allocated).chain(peak).max();
                // Looking may take a hundredth of a core, however many backends there are.
                let affordable = (thread_time() - before) * 100;
                pause =
                    (started.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).max(affordable);
            }
            peak
        });
        Self { stop, thread }
    }

    /// The most that one of them allocated, in bytes. It is unknown if none was seen.
    pub fn finish(self) -> Option<u64> {
        drop(self.stop);
        self.thread.join().ok()?
    }
}

fn thread_time() -> Duration {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}
