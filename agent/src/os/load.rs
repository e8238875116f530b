//! How much of the host something other than this run used.

use super::process::{Process, TICK, descendants};
use super::procfs;
use std::time::{Duration, Instant};

/// Below this share of one core, the kernel's own housekeeping explains it.
const NOTABLE_CORES: f64 = 0.25;

pub struct LoadMeter {
    since: Instant,
    foreign_ticks: Option<i64>,
}

/// The host's busy time less that of the agent and its descendants, living or not.
fn foreign_ticks() -> Option<i64> {
    let stat = procfs::read("/proc/stat")?;
    let columns = Vec::from_iter(stat.split_whitespace().skip(1).take(8).map(str::parse::<i64>));
    // These are user, nice, system, and what the hypervisor gave to others.
    let column = |index: usize| columns.get(index)?.clone().ok();
    let busy: i64 = [0, 1, 2, 7].into_iter().map(column).sum::<Option<_>>()?;
    let agent = Process::current();
    let living: u64 = descendants(agent.0).into_iter().filter_map(Process::all_ticks).sum();
    Some(busy - (agent.all_ticks()? + living) as i64)
}

impl LoadMeter {
    pub fn start() -> Self {
        Self { since: Instant::now(), foreign_ticks: foreign_ticks() }
    }

    /// Some containers hide the host's counters.
    pub fn is_blind(&self) -> bool {
        self.foreign_ticks.is_none()
    }

    pub fn elapsed(&self) -> Duration {
        self.since.elapsed()
    }

    /// The cores that others kept busy since the start, where that is notable.
    pub fn foreign_cores(&self) -> Option<f64> {
        let ticks = foreign_ticks()? - self.foreign_ticks?;
        let cores = ticks as f64 * TICK.as_secs_f64() / self.elapsed().as_secs_f64();
        (cores > NOTABLE_CORES).then_some(cores)
    }
}
