//! Runs a cell briefly on a variant's instrumented engine, to learn which changed lines it runs.

use super::environment::Environment;
use super::instance::{Edge, Instance, InstancePlan};
use super::job::Job;
use super::probe;
use crate::cluster::{Config, Node};
use crate::os::fault::logged;
use crate::os::files;
use anyhow::Result;
use patchbench_model::reach::Reach;
use patchbench_model::{Evidence, Finding, FindingKind, Mode};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// While no changed line has run, counting goes on for a trial's length, but no longer than this.
const MOST_COUNTING: Duration = Duration::from_secs(2);

/// Adds the reach to the variant's evidence. If that fails, the finding says why it is unknown.
pub fn add(
    job: &Job,
    timed: InstancePlan,
    mode: Mode,
    evidence: &mut Evidence,
) -> Result<Option<Finding>> {
    let environment = timed.environment;
    let longest = environment.plan.measure.trial_duration(mode).min(MOST_COUNTING);
    let counted = count(job, timed, evidence.variant, mode, probe::OBSERVATION, longest);
    environment.workspace.cancel().check()?;
    Ok(counted.map(|reach| evidence.reach = reach).err().map(|error| Finding {
        kind: FindingKind::EvidenceMissing,
        cell: Some(job.cell),
        variant: Some(evidence.variant),
        detail: format!("no reach: {error:#}"),
    }))
}

/// A count that is brief enough to be made for hundreds of cells.
pub fn glance(job: &Job, timed: InstancePlan, variant: usize, mode: Mode) -> Result<Option<Reach>> {
    count(job, timed, variant, mode, Duration::from_millis(15), Duration::ZERO)
}

/// Counts in pieces of `each`, until it has seen a line or `longest` has passed.
fn count(
    job: &Job,
    timed: InstancePlan,
    variant: usize,
    mode: Mode,
    each: Duration,
    longest: Duration,
) -> Result<Option<Reach>> {
    let environment = timed.environment;
    let Some(instrumented) = &environment.instrumented[variant] else { return Ok(None) };
    let (engine, config) = (&instrumented.engine, timed.config.clone());
    // Code in the clients counts only where the trials use the variant's own.
    let clients = if std::ptr::eq(config.clients, config.engine) { engine } else { config.clients };
    // The driver is quicker, so pgbench runs only where it must.
    let runs_pgbench = job.client.why_only_pgbench().is_some()
        || environment.client_patches.times_own_pgbench(job, mode);
    let mode = if runs_pgbench { Mode::Isolated } else { Mode::Paired };
    let shared = Mutex::new(instrumented.count()?);
    let count = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let at_edge = |edge| match edge {
        Edge::Begin => count().begin_piece(),
        Edge::End => count().end_piece(),
    };
    let plan = InstancePlan {
        config: Config { engine, clients, ..config },
        at_edge: Some(&at_edge),
        ..timed
    };
    let ran = Instance::with(plan, |instance| {
        let mut action = probe::rehearse(job, mode, instance, each)?;
        if runs_pgbench {
            instance.attempt(|it| count().discount(|| only_connect(environment, job, it.node()?)));
        }
        let started = Instant::now();
        loop {
            probe::observe(&mut *action, instance, each);
            if count().has_seen_a_line() || started.elapsed() >= longest {
                return Some(());
            }
            instance.reset();
            instance.alive()?;
            action.after_reset(std::slice::from_mut(instance));
        }
    });
    ran.map_err(|failure| logged(failure.cause, failure.log))?;
    count().reach()
}

/// Does what each run of pgbench does outside its clock: it starts, opens its sessions and ends.
fn only_connect(environment: &Environment, job: &Job, node: &Node) -> Result<()> {
    let work = environment.workspace.scratch.work_folder()?;
    let script = files::write(work.path(), "nothing.sql", b"\\set nothing 0\n", None)?;
    let pgbench = node.client("pgbench").reads(work.path()).arg("--file").arg(script);
    pgbench
        .args(["--no-vacuum", "--transactions=1"])
        .args([format!("--client={}", job.work.clients), format!("--jobs={}", job.threads)])
        .timeout(environment.plan.measure.timeout.0)
        .run("open pgbench's sessions")
        .map(drop)
}
