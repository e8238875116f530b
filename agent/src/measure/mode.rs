//! Which mode a cell gets.

use super::job::Job;
use crate::evidence::usage::Pressure;
use crate::host::capacity::{self, MB};
use patchbench_model::Mode;

/// Beyond these, writing or reading goes on after a turn has ended, in another variant's.
const MOST_WAL_PER_SECOND: f64 = (8 * MB) as f64;
const MOST_DISK_READS_PER_SECOND: f64 = MB as f64;
const MOST_WAITING_FOR_FLUSHES: f64 = 0.05;

/// `memory` is what all the cell's servers need together.
pub fn choose(asked: Mode, job: &Job, memory: u64, pressures: &[Pressure]) -> Mode {
    let spills = |pressure: &Pressure| {
        pressure.wal_per_second > MOST_WAL_PER_SECOND
            || pressure.disk_reads_per_second > MOST_DISK_READS_PER_SECOND
            || pressure.waiting_for_flushes > MOST_WAITING_FOR_FLUSHES
    };
    let never_idle = job.work.background.iter().any(|group| !group.holds && group.sessions > 0);
    match asked {
        _ if job.load.is_err() => Mode::Isolated,
        Mode::Auto
            if never_idle
                || pressures.iter().any(spills)
                || memory > capacity::available_memory() / 4 * 3 =>
        {
            Mode::Isolated
        }
        Mode::Auto => Mode::Paired,
        chosen => chosen,
    }
}
