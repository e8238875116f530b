//! How much of the host something other than this run used.

use super::process::{Process, TICK};
use std::time::{Duration, Instant};

/// Below this share of one core, the kernel's own housekeeping explains it.
const NOTABLE_CORES: f64 = 0.25;

pub struct LoadMeter {
    since: Instant,
    foreign_ticks: i64,
}

impl LoadMeter {
    /// Children count as the run's only once they have ended, so read it while none runs.
    pub fn start() -> Self {
        let stat = super::procfs::read("/proc/stat").unwrap_or_default();
        let columns: Vec<i64> = stat
            .split_whitespace()
            .skip(1)
            .take(8)
            .filter_map(|ticks| ticks.parse().ok())
            .collect();
        // user, nice, system, and what the hypervisor gave to others
        let busy: i64 = [0, 1, 2, 7].iter().filter_map(|column| columns.get(*column)).sum();
        let ours = Process::current().own_ticks() + Process::current().reaped_ticks();
        Self { since: Instant::now(), foreign_ticks: busy - ours as i64 }
    }

    pub fn elapsed(&self) -> Duration {
        self.since.elapsed()
    }

    /// The cores that others kept busy since the start, where that is notable.
    pub fn foreign_cores(&self) -> Option<f64> {
        let ticks = Self::start().foreign_ticks - self.foreign_ticks;
        let cores = ticks as f64 * TICK.as_secs_f64() / self.elapsed().as_secs_f64();
        (cores > NOTABLE_CORES).then_some(cores)
    }
}
