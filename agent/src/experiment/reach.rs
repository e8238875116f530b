//! Runs a cell briefly on a variant's instrumented engine, to learn which changed lines it runs.

use super::action;
use super::environment::Environment;
use super::instance::Instance;
use super::job::Job;
use super::method::Method;
use crate::cluster::dataset::Dataset;
use crate::cluster::{Config, Node};
use crate::os::fault::logged;
use crate::os::files;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::reach::Reach;
use patchbench_model::{Evidence, Finding, FindingKind, Mode};
use std::time::{Duration, Instant};

const WARM_UP: Duration = Duration::from_millis(30);
const COUNTING: Duration = Duration::from_millis(150);
/// While no changed line has run, counting goes on for a trial's length, but no longer than this.
const MOST_COUNTING: Duration = Duration::from_secs(2);

/// Adds the reach to the variant's evidence. If that fails, the finding says why it is unknown.
pub fn add<'a>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    mode: Mode,
    dataset: &Dataset,
    evidence: &mut Evidence,
) -> Result<Option<Finding>> {
    let counted = count(environment, job, evidence.variant, dataset, mode);
    environment.workspace.cancel().check()?;
    Ok(counted.map(|reach| evidence.reach = reach).err().map(|error| Finding {
        kind: FindingKind::EvidenceMissing,
        cell: Some(job.cell),
        variant: Some(evidence.variant),
        detail: format!("no reach: {error:#}"),
    }))
}

fn count<'a>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    variant: usize,
    dataset: &Dataset,
    mode: Mode,
) -> Result<Option<Reach>> {
    let Some(instrumented) = &environment.instrumented[variant] else { return Ok(None) };
    let engine = &instrumented.engine;
    let timed = environment.config(job, variant);
    // Code in the clients counts only where the trials use the variant's own.
    let clients = if std::ptr::eq(timed.clients, timed.engine) { engine } else { timed.clients };
    // The driver is quicker, so pgbench runs only where it must.
    let runs_pgbench = job.client.why_only_pgbench().is_some()
        || environment.client_patches.times_own_pgbench(job, mode);
    let longest = environment.plan.measure.trial_duration(mode).min(MOST_COUNTING);
    let mode = if runs_pgbench { Mode::Isolated } else { Mode::Paired };
    let (method, seed) = (Method { mode, ..Method::PROBE }, Seed(environment.plan.measure.seed));
    let mut count = instrumented.count()?;
    let instance = Instance::start(environment, job, dataset, Config { engine, clients, ..timed });
    let instances = &mut [instance.map_err(|it| logged(it.cause, it.log))?];
    let mut action = action::connect(environment, job, method, instances, seed);
    action.warm_up(instances, WARM_UP);
    if runs_pgbench {
        count.discount(|| only_connect(environment, job, &instances[0].node))?;
    }
    // Resets between a statement's executions would pass for its work.
    let repeats = job.repeats_scripts() || job.work.reset.is_empty();
    let started = Instant::now();
    for piece in 0.. {
        instances[0].reset();
        action.after_reset(instances, seed.of(piece));
        count.begin_piece()?;
        action.run(instances, if repeats { COUNTING } else { Duration::ZERO }, seed);
        count.end_piece()?;
        if count.has_seen_a_line() || instances[0].has_failed() || started.elapsed() >= longest {
            break;
        }
    }
    instances[0].failure().map_or_else(|| count.reach(), |it| Err(logged(it.cause, it.log)))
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
