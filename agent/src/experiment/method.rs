//! How a cell is measured: its mode, and whether its client is pinned.

use super::job::Job;
use super::steps::Steps;
use crate::os::capacity::{self, MB};
use crate::os::launcher::Launcher;
use patchbench_model::{Finding, FindingKind, Measure, Mode, RunResult};

/// Beyond these, writing or reading goes on after a turn has ended, in another variant's.
const MOST_WAL_PER_SECOND: f64 = (8 * MB) as f64;
const MOST_DISK_READS_PER_SECOND: f64 = MB as f64;
const MOST_WAITING_FOR_FLUSHES: f64 = 0.05;
/// A turn of several clients takes about six latencies. Beyond this, the host's speed changes between
/// turns as it does between pgbench runs, and ramps and drains only cost time.
const LONGEST_LATENCY_SECONDS: f64 = 0.025;

/// How hard a cell leans on the disk and the cores.
#[derive(Clone, Copy, Default)]
pub struct Pressure {
    pub wal_per_second: f64,
    /// Some hosts do not show them.
    pub disk_reads_per_second: Option<f64>,
    pub waiting_for_flushes: f64,
    /// It keeps more than one core busy, or may.
    pub is_parallel: bool,
    pub transactions_per_second: f64,
}

#[derive(Clone, Copy)]
pub struct Method {
    pub mode: Mode,
    /// The one CPU on which the cell's only client and its backend both run.
    pub shared_cpu: Option<usize>,
}

impl Method {
    /// How a run that is resumed began to measure this cell.
    pub fn so_far(result: &RunResult, cell: usize) -> Option<Self> {
        let mode = result.trials.iter().find(|trial| trial.cell == cell)?.mode?;
        let settings = result.settings.iter().find(|known| known.cell == cell)?;
        Some(Self { mode, shared_cpu: settings.shared_cpu })
    }

    /// `memory` is what all the cell's nodes need together.
    pub fn choose(
        measure: &Measure,
        job: &Job,
        steps: &Steps,
        memory: u64,
        pressures: &[Pressure],
    ) -> Self {
        Self {
            mode: mode(measure.mode, job, steps, memory, pressures),
            shared_cpu: shared_cpu(measure, job, pressures),
        }
    }

    /// Pinning only lowers the noise, so a host that refuses it still gets its results.
    pub fn unpin_if_refused(&mut self, launcher: &Launcher) -> Option<Finding> {
        let error = self.shared_cpu.and_then(|_| launcher.try_pinning().err())?;
        self.shared_cpu = None;
        let detail = format!("{error:#}");
        Some(Finding { kind: FindingKind::NotPinned, cell: None, variant: None, detail })
    }
}

/// One client and its backend never work at once, so a core each gains nothing. It only adds a
/// wake-up across cores to every message, and that is the noisiest part of a short transaction.
fn shared_cpu(measure: &Measure, job: &Job, pressures: &[Pressure]) -> Option<usize> {
    let is_serial = job.work.clients == 1
        && job.client.load().is_some()
        && !job.any_script(|script| script.copies_from_client() || script.has_pipeline())
        && !job.has_busy_background()
        && job.options.nodes.is_empty()
        && !pressures.iter().any(|pressure| pressure.is_parallel);
    let is_left_to_us = measure.client_cpus.is_empty() && measure.server_cpus.is_empty();
    // The first CPU tends to get the interrupts.
    crate::os::host::cpus().pop().filter(|_| is_serial && is_left_to_us)
}

fn mode(asked: Mode, job: &Job, steps: &Steps, memory: u64, pressures: &[Pressure]) -> Mode {
    let spills = |pressure: &Pressure| {
        // A follower that nobody waits for applies it whenever it can.
        let trails = job.has_followers() && job.options.wait_for.is_none();
        pressure.wal_per_second > if trails { 0.0 } else { MOST_WAL_PER_SECOND }
            || pressure.disk_reads_per_second.is_none_or(|reads| reads > MOST_DISK_READS_PER_SECOND)
            || pressure.waiting_for_flushes > MOST_WAITING_FOR_FLUSHES
    };
    let needs_long_turns = |pressure: &Pressure| {
        let clients = job.work.clients;
        clients > 1 && clients as f64 / pressure.transactions_per_second > LONGEST_LATENCY_SECONDS
    };

    match asked {
        _ if job.client.why_only_pgbench().is_some() => Mode::Isolated,
        Mode::Auto
            if job.has_busy_background()
                // A node that is stopped after each execution leaves nothing to spill.
                || (!steps.restores_each_execution && pressures.iter().any(spills))
                || pressures.iter().any(needs_long_turns)
                || memory > capacity::available_memory() / 4 * 3 =>
        {
            Mode::Isolated
        }
        Mode::Auto => Mode::Paired,
        chosen => chosen,
    }
}
