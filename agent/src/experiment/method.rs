//! How a cell is measured: its mode, and where its clients are pinned.

use super::job::Job;
use super::steps::Steps;
use crate::os::capacity::{self, MB};
use crate::os::cpus;
use crate::os::launcher::Launcher;
use patchbench_driver::Script;
use patchbench_model::metrics::{LATENCY_MEAN, LATENCY_P50, LATENCY_P99, LATENCY_P99_9};
use patchbench_model::{Evidence, Finding, FindingKind, Measure, Mode, Pinning, RunResult};

/// Beyond these, writing or reading goes on after a turn has ended, in another variant's.
const MOST_WAL_PER_SECOND: f64 = (8 * MB) as f64;
const MOST_DISK_READS_PER_SECOND: f64 = MB as f64;
const MOST_WAITING_FOR_FLUSHES: f64 = 0.05;
/// A turn of several clients takes about six latencies, and a trial has two. Beyond this, that is
/// far longer than the trial should be, and turns are batches where that is right.
const LONG_LATENCY_SECONDS: f64 = 0.025;
/// Beyond this, two such turns also take longer than an isolated trial, and cancel no more noise.
const LONGEST_LATENCY_SECONDS: f64 = 0.08;
/// A batch is like steady work only if its clients advance together and keep their CPUs busy.
/// Those that wait for one another's whole transactions end one by one.
const MOST_LONG_WAITS_IN_BATCHES: f64 = 0.05;
const LEAST_RUNNABLE_A_CPU_IN_BATCHES: f64 = 0.8;
/// With less work, a transaction is long only because it queues behind a crowd.
const LEAST_CPU_SECONDS_IN_BATCHES: f64 = 0.002;
const BATCHES: &str = "each turn was one transaction of every client";

/// How hard a cell leans on the disk and the cores.
#[derive(Clone, Copy, Default)]
pub struct Pressure {
    pub wal_per_second: f64,
    /// Some hosts do not show them.
    pub disk_reads_per_second: Option<f64>,
    pub waiting_for_flushes: f64,
    /// The share of the active backends' time in which they waited for nothing but a CPU.
    pub on_cpu: f64,
    /// The share in which they waited for what may take as long as a transaction, such as a row.
    pub in_long_waits: f64,
    pub cpu_seconds_a_transaction: f64,
    /// A client keeps more than one core busy, or may.
    pub is_parallel: bool,
    pub transactions_per_second: f64,
}

impl Pressure {
    fn latency_seconds(&self, clients: usize) -> f64 {
        clients as f64 / self.transactions_per_second
    }
}

/// How several clients are placed. By default, the scheduler decides.
#[derive(Clone, Default)]
pub struct Spread {
    /// The clients' threads get one each in turn, and share it with their clients' backends.
    pub cpus: Vec<usize>,
    /// A turn is one transaction of each client.
    pub batches: bool,
}

#[derive(Clone)]
pub struct Method {
    pub mode: Mode,
    /// The one CPU on which the cell's only client and its backend both run.
    pub shared_cpu: Option<usize>,
    pub spread: Spread,
}

impl Method {
    /// How a run that is resumed began to measure this cell.
    pub fn so_far(result: &RunResult, cell: usize) -> Option<Self> {
        let mode = result.trials.iter().find(|trial| trial.cell == cell)?.mode?;
        let settings = result.settings.iter().find(|known| known.cell == cell)?;
        let evidence = result.evidence.iter().find(|known| known.cell == cell)?;
        let spread = Spread {
            cpus: evidence.pinned_cpus.clone(),
            batches: evidence.conditions.iter().any(|condition| condition == BATCHES),
        };
        Some(Self { mode, shared_cpu: settings.shared_cpu, spread })
    }

    /// Notes what the footer states, and what a resumed run must know.
    pub fn describe(&self, evidence: &mut Evidence) {
        evidence.pinned_cpus.clone_from(&self.spread.cpus);
        evidence.conditions.extend(self.spread.batches.then(|| BATCHES.into()));
    }

    /// `memory` is what all the cell's nodes need together.
    pub fn choose(
        measure: &Measure,
        job: &Job,
        steps: &Steps,
        memory: u64,
        pressures: &[Pressure],
    ) -> Self {
        let mut cpus = match is_pinnable(measure, job, pressures) {
            true => cpus::best(job.work.clients),
            false => Vec::new(),
        };
        let shared_cpu = if job.work.clients == 1 { cpus.pop() } else { None };
        let spread = spread(job, cpus, pressures);
        let mode = mode(measure.mode, job, steps, memory, &spread, pressures);
        // pgbench does not say which backend serves which of its threads.
        let spread = if mode == Mode::Paired { spread } else { Spread::default() };
        Self { mode, shared_cpu, spread }
    }

    /// Pinning only lowers the noise, so a host that refuses it still gets its results.
    pub fn unpin_if_refused(&mut self, launcher: &Launcher) -> Option<Finding> {
        let is_pinned = self.shared_cpu.is_some() || !self.spread.cpus.is_empty();
        let error = is_pinned.then(|| launcher.try_pinning().err())??;
        (self.shared_cpu, self.spread) = (None, Spread::default());
        let detail = format!("{error:#}");
        Some(Finding { kind: FindingKind::NotPinned, cell: None, variant: None, detail })
    }
}

/// A client and its backend never work at once, so a core each gains nothing. It only adds a
/// wake-up across cores to every message, and that is the noisiest part of a short transaction.
/// With several clients, each start also keeps the luck of where the scheduler first put them.
fn is_pinnable(measure: &Measure, job: &Job, pressures: &[Pressure]) -> bool {
    let is_serial = job.client.load().is_some()
        && !job.any_script(|script| script.copies_from_client() || script.has_pipeline())
        && !job.has_busy_background()
        && job.options.nodes.is_empty()
        && !pressures.iter().any(|pressure| pressure.is_parallel);
    let is_left_to_us = measure.pinning == Pinning::Auto
        && measure.client_cpus.is_empty()
        && measure.server_cpus.is_empty();
    is_serial && is_left_to_us
}

fn spread(job: &Job, cpus: Vec<usize>, pressures: &[Pressure]) -> Spread {
    let (clients, options) = (job.work.clients, &job.options);
    // Any other number of threads would leave CPUs unused, or load them unevenly.
    let is_even = job.threads == cpus.len() || job.threads == clients;
    // At a rate, a transaction would queue for its own CPU while another is idle.
    if cpus.is_empty() || !is_even || options.connect || options.rate.is_some() {
        return Spread::default();
    }
    // A batch's transactions begin together, so their latencies are not quite the steady ones.
    let latencies = [LATENCY_MEAN, LATENCY_P50, LATENCY_P99, LATENCY_P99_9];
    let is_about_latency =
        options.latency_limit.is_some() || latencies.into_iter().any(|it| job.is_primary(it));
    let batches = job.threads == cpus.len()
        && !is_about_latency
        && !job.any_script(Script::sleeps)
        && suits_batches(clients, cpus.len(), pressures);
    Spread { cpus, batches }
}

fn suits_batches(clients: usize, cpus: usize, pressures: &[Pressure]) -> bool {
    let is_steady = |it: &Pressure| {
        it.in_long_waits <= MOST_LONG_WAITS_IN_BATCHES
            && it.on_cpu * clients as f64 / cpus as f64 >= LEAST_RUNNABLE_A_CPU_IN_BATCHES
            && it.cpu_seconds_a_transaction >= LEAST_CPU_SECONDS_IN_BATCHES
    };
    pressures.iter().all(is_steady)
        && pressures.iter().any(|it| it.latency_seconds(clients) > LONG_LATENCY_SECONDS)
}

fn mode(
    asked: Mode,
    job: &Job,
    steps: &Steps,
    memory: u64,
    spread: &Spread,
    pressures: &[Pressure],
) -> Mode {
    let spills = |pressure: &Pressure| {
        // A follower that nobody waits for applies it whenever it can.
        let trails = job.has_followers() && job.options.wait_for.is_none();
        pressure.wal_per_second > if trails { 0.0 } else { MOST_WAL_PER_SECOND }
            || pressure.disk_reads_per_second.is_none_or(|reads| reads > MOST_DISK_READS_PER_SECOND)
            || pressure.waiting_for_flushes > MOST_WAITING_FOR_FLUSHES
    };
    let needs_long_turns = |pressure: &Pressure| {
        let clients = job.work.clients;
        clients > 1
            && !spread.batches
            && pressure.latency_seconds(clients) > LONGEST_LATENCY_SECONDS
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_are_for_long_transactions_that_keep_every_cpu_busy_on_every_variant() {
        let long = Pressure {
            on_cpu: 0.35,
            cpu_seconds_a_transaction: 0.025,
            transactions_per_second: 80.0,
            ..Pressure::default()
        };
        let quicker =
            Pressure { cpu_seconds_a_transaction: 0.004, transactions_per_second: 500.0, ..long };
        let waits_for_rows = Pressure { in_long_waits: 0.6, ..long };
        let tiny = Pressure { cpu_seconds_a_transaction: 0.0001, ..long };
        assert!(suits_batches(8, 2, &[long, quicker]));
        assert!(!suits_batches(8, 2, &[quicker, quicker]));
        assert!(!suits_batches(8, 2, &[long, waits_for_rows]));
        assert!(!suits_batches(1000, 2, &[tiny]));
        assert!(!suits_batches(8, 8, &[long]));
    }
}
