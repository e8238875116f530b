//! What can spoil a trial without failing it.

use super::action::Tally;
use super::instance::{Instance, InstancePlan};
use super::job::Job;
use crate::evidence::watch::Watched;
use crate::os::load::LoadMeter;
use crate::os::{host, page_cache};
use patchbench_model::workload::Timed;
use patchbench_model::{Finding, FindingKind, Measure, Mode};
use std::time::Duration;

pub type Seen = (FindingKind, String);

/// From here on, the client and not the node may set the pace.
const SATURATED: f64 = 0.9;
/// The share of a core that a node's helpers may use without slowing another variant's turns.
const IDLE: f64 = 0.03;
/// A node that has just started keeps a few pages of its files in use.
const MOST_STILL_CACHED: f64 = 0.05;

pub fn of_host(meter: &LoadMeter) -> Option<Finding> {
    let (cores, seconds) = (meter.foreign_cores()?, meter.elapsed().as_secs());
    let detail = format!("others kept {cores:.1} cores busy for {seconds} s");
    Some(Finding { kind: FindingKind::OtherLoad, cell: None, variant: None, detail })
}

/// What is known about a cell before it is measured.
pub fn of_cell(measure: &Measure, job: &Job, mode: Mode) -> impl Iterator<Item = Finding> {
    let (clients, cores) = (job.work.clients, host::cores_among(&measure.server_cpus));
    let crowded = (clients > cores).then(|| {
        (FindingKind::MoreClientsThanCores, format!("{clients} clients on {cores} cores"))
    });
    let fallback =
        job.client.why_only_pgbench().map(|why| (FindingKind::PgbenchFallback, why.clone()));
    let never_idle = (mode == Mode::Paired && job.has_busy_background()).then(|| {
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

/// `neighbours` counts the other variants whose nodes ran beside it.
pub fn of_instance(instance: &Instance, neighbours: usize) -> impl Iterator<Item = Seen> {
    let (InstancePlan { job, steps, dataset, .. }, readings) = (&instance.plan, &instance.readings);
    let Watched { saw_checkpoint, saw_autovacuum, helpers_worked, elapsed } = readings.watched;
    // A base backup, say, asks for its own.
    let checkpoint = (saw_checkpoint && !matches!(job.work.timed, Timed::Command(_)))
        .then(|| (FindingKind::CheckpointInTrial, "the server logged a checkpoint".into()));
    let autovacuum = (saw_autovacuum && job.work.timed != Timed::AutovacuumPass)
        .then(|| (FindingKind::AutovacuumInTrial, "an autovacuum worker ran".into()));
    // Otherwise the meters ran only during its own executions, or its helpers are what is timed.
    let took_turns = neighbours > 0
        && job.client.load().is_some()
        && !steps.restores_each_execution
        && job.options.wait_for.is_none();
    let share = helpers_worked.div_duration_f64(elapsed);
    // A few milliseconds are one wake-up, however short the trial. A postmaster that forks is not idle.
    let worked = took_turns
        && share > IDLE
        && helpers_worked > Duration::from_millis(10)
        && !job.options.connect;
    let worked = worked.then(|| {
        (
            FindingKind::IdleServerWorked,
            format!("its background processes used {:.0}% of a core", 100.0 * share),
        )
    });
    let cached = (readings.still_cached > MOST_STILL_CACHED).then(|| {
        let (percent, storage) =
            (100.0 * readings.still_cached, page_cache::storage(dataset.folder()));
        let storage = storage.map(|storage| format!(" of {storage}")).unwrap_or_default();
        (FindingKind::NotCold, format!("{percent:.0}% of the data stayed in the cache{storage}"))
    });
    [checkpoint, autovacuum, worked, cached].into_iter().flatten()
}
