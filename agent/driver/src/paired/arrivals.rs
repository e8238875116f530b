//! When one thread's transactions are due at a fixed rate: a Poisson process, as in pgbench.
//!
//! Its clock runs only during its target's turns. Every target therefore meets the same arrivals,
//! and one that falls behind is still behind when its next turn begins.

use crate::random::Random;
use crate::system::{FOREVER, Nanos, SECOND};

/// All times are on the schedule's own clock.
pub struct Arrivals {
    random: Random,
    mean_gap: f64,
    /// The first arrival that no client has taken.
    pub next: Nanos,
    /// Where the clock stopped after the last turn.
    pub paused_at: Nanos,
    /// The sum of the turns' lengths. A turn that overran shortens the next.
    pub granted: Nanos,
}

impl Arrivals {
    pub fn new(random: Random, rate: f64) -> Self {
        let mut arrivals =
            Self { random, mean_gap: SECOND as f64 / rate, next: 0, paused_at: 0, granted: 0 };
        arrivals.take();
        arrivals
    }

    pub fn take(&mut self) -> Nanos {
        let gap = self.random.waiting_time(self.mean_gap).round() as Nanos;
        let following = (self.next + gap.min(FOREVER)).min(FOREVER);
        std::mem::replace(&mut self.next, following)
    }

    /// Drops the arrivals before `time`, and counts them.
    pub fn skip_until(&mut self, time: Nanos) -> u64 {
        std::iter::from_fn(|| (self.next < time).then(|| self.take())).count() as u64
    }
}
