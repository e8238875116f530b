//! What can spoil a trial without failing it.

use super::action::Tally;
use super::job::Job;
use super::method::Method;
use crate::cluster::{Node, Role};
use crate::os::host;
use crate::os::load::LoadMeter;
use crate::os::process::Process;
use patchbench_model::{Finding, FindingKind, Measure, Mode};
use std::time::{Duration, Instant};

pub type Seen = (FindingKind, String);

/// From here on, the client and not the node may set the pace.
const SATURATED: f64 = 0.9;
/// The share of a core that a node's helpers may use without slowing another variant's turns.
const IDLE: f64 = 0.03;

pub fn of_host(meter: &LoadMeter) -> Option<Finding> {
    let (cores, seconds) = (meter.foreign_cores()?, meter.elapsed().as_secs());
    let detail = format!("others kept {cores:.1} cores busy for {seconds} s");
    Some(Finding { kind: FindingKind::OtherLoad, cell: None, variant: None, detail })
}

/// What is known about a cell before it is measured.
pub fn of_cell(measure: &Measure, job: &Job, method: Method) -> impl Iterator<Item = Finding> {
    let (clients, cores) = (job.work.clients, host::cores_among(&measure.server_cpus));
    let crowded = (clients > cores).then(|| {
        (FindingKind::MoreClientsThanCores, format!("{clients} clients on {cores} cores"))
    });
    let fallback =
        job.client.why_only_pgbench().map(|why| (FindingKind::PgbenchFallback, why.clone()));
    let never_idle = (method.mode == Mode::Paired && job.has_busy_background()).then(|| {
        (FindingKind::IdleServerWorked, "background sessions ran in every variant's turns".into())
    });
    let seen = [crowded, fallback, never_idle].into_iter().flatten();
    seen.map(|(kind, detail)| Finding { kind, cell: Some(job.cell), variant: None, detail })
}

pub fn of_clients(tally: &Tally) -> impl Iterator<Item = Seen> {
    let saturated = (tally.client_share > SATURATED).then(|| {
        (
            FindingKind::ClientSaturated,
            format!("a client thread used {:.0}% of a core", 100.0 * tally.client_share.min(1.0)),
        )
    });
    let failed = (tally.failed > 0).then(|| {
        (
            FindingKind::TransactionsFailed,
            format!("{} failed beside {} that succeeded", tally.failed, tally.transactions),
        )
    });
    saturated.into_iter().chain(failed)
}

/// Compares a node before and after the timed part, and asks it nothing in between.
pub struct Watch {
    since: Instant,
    log_length: u64,
    was_in_checkpoint: bool,
    services: Vec<(Process, Duration)>,
}

impl Watch {
    pub fn begin(node: &Node) -> Self {
        let log = node.log_from(0);
        let services =
            node.processes().into_iter().filter(|process| Role::of(*process) == Role::Service);
        Self {
            log_length: node.log_length(),
            was_in_checkpoint: log.rfind("checkpoint starting") > log.rfind("checkpoint complete"),
            services: services.filter_map(|process| Some((process, process.cpu_time()?))).collect(),
            since: Instant::now(),
        }
    }

    /// `neighbours` counts the other variants whose nodes ran beside it.
    pub fn end(self, node: &Node, neighbours: usize) -> Vec<Seen> {
        let worked: Duration = self
            .services
            .iter()
            .filter_map(|(process, before)| process.cpu_time()?.checked_sub(*before))
            .sum();
        let share = worked.as_secs_f64() / self.since.elapsed().as_secs_f64();
        let log = node.log_from(self.log_length);
        let mut seen = Vec::new();
        if self.was_in_checkpoint || log.contains("checkpoint starting") {
            seen.push((FindingKind::CheckpointInTrial, "the server logged a checkpoint".into()));
        }
        if log.contains(":  automatic ")
            || node.processes().into_iter().any(|process| Role::of(process) == Role::Autovacuum)
        {
            seen.push((FindingKind::AutovacuumInTrial, "an autovacuum worker ran".into()));
        }
        // A few milliseconds are one wake-up, however short the trial.
        if neighbours > 0 && share > IDLE && worked > Duration::from_millis(10) {
            seen.push((
                FindingKind::IdleServerWorked,
                format!("its background processes used {:.0}% of a core", 100.0 * share),
            ));
        }
        seen
    }
}
