//! The untimed first visit to a cell: answers, settings, evidence, and what the mode should be.

use super::action::{self, Action};
use super::environment::Environment;
use super::instance::{Backends, Instance, InstancePlan};
use super::job::{Client, Job};
use super::method::Pressure;
use super::steps::{Steps, warm};
use crate::cluster::dataset::Dataset;
use crate::cluster::monitor::Monitor;
use crate::evidence::answers::Answers;
use crate::evidence::usage::Usage;
use crate::evidence::waits::Sampled;
use crate::evidence::{plans, profile, waits};
use crate::os::page_cache;
use crate::os::seed::Seed;
use anyhow::{Result, ensure};
use patchbench_driver::{Load, Sessions};
use patchbench_model::metrics::Planning;
use patchbench_model::options::CacheState;
use patchbench_model::provenance::AppliedSettings;
use patchbench_model::workload::Timed;
use patchbench_model::{Evidence, Failure, Finding, FindingKind, Mode};
use std::collections::BTreeMap;
use std::time::Duration;

pub const OBSERVATION: Duration = Duration::from_millis(150);

pub struct Probed {
    pub evidence: Evidence,
    pub settings: AppliedSettings,
    pub findings: Vec<Finding>,
    /// Unknown where the C library cannot trace them.
    pub modules: Option<Vec<String>>,
    pub pressure: Pressure,
    answers: Answers,
    plans: plans::Plans,
}

/// Probes the variants one at a time, the base first if it is among them.
pub fn run<'a>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    steps: &'a Steps,
    variants: &[(usize, &'a Dataset<'a>)],
) -> Result<BTreeMap<usize, Result<Probed, Failure>>> {
    let mut all = BTreeMap::new();
    let mut transactions = None;
    for (variant, dataset) in variants {
        let mut plan = InstancePlan::new(environment, job, (*variant, dataset), steps);
        plan.config.traces_modules = true;
        let probed = Instance::with(plan, |instance| probe(job, *variant, instance, transactions));
        environment.workspace.cancel().check()?;
        transactions =
            transactions.or(probed.as_ref().ok().map(|probed| probed.answers.transactions));
        all.insert(*variant, probed);
    }
    let mut probed: Vec<_> = all.values_mut().flatten().collect();
    let differing =
        plans::differing(&probed.iter().map(|probed| &probed.plans).collect::<Vec<_>>());
    probed.iter_mut().zip(differing).for_each(|(probed, plans)| probed.evidence.plans = plans);
    if let (Some((0, dataset)), [base, others @ ..]) = (variants.first(), &mut probed[..])
        && base.evidence.variant == 0
        && !matches!(job.work.timed, Timed::Query(_))
    {
        let plan = InstancePlan::new(environment, job, (0, dataset), steps);
        compare_answers(&plan, &base.answers, others)?;
    }
    Ok(all)
}

/// Connects the cell's action to one instance, and brings both to where a trial's timing would begin.
pub fn rehearse<'a>(
    job: &Job,
    mode: Mode,
    instance: &mut Instance<'a>,
    observation: Duration,
) -> Option<Box<dyn Action<'a> + 'a>> {
    let seed = Seed(instance.plan.environment.plan.measure.seed).of("probe");
    instance.alive()?;
    let instances = std::slice::from_mut(instance);
    let mut action = action::connect(job, mode, instances, seed);
    if instances[0].plan.steps.allow_warm_up() {
        action.warm_up(instances, observation / 5);
    }
    instances[0].reset();
    instances[0].alive()?;
    action.after_reset(instances);
    Some(action)
}

/// Runs a rehearsed action for `each`, or once where steps come between its executions.
pub fn observe<'a>(action: &mut dyn Action<'a>, instance: &mut Instance<'a>, each: Duration) {
    let InstancePlan { job, steps, .. } = instance.plan;
    // The steps between a statement's executions would pass for its work.
    let is_unbroken =
        job.repeats_scripts() || (job.work.reset.is_empty() && !steps.restores_each_execution);
    action.run(
        std::slice::from_mut(instance),
        if is_unbroken { each } else { Duration::ZERO },
        Seed(0),
    );
}

fn answers(job: &Job, instance: &mut Instance, transactions: Option<usize>) -> Option<Answers> {
    let is_executed = job.client.load().is_some() && job.options.planning != Planning::Alone;
    let Some(load) = instance.plan.job.client.load().filter(|_| is_executed) else {
        return Some(Answers::default());
    };
    // A statement needs a reset before it can run again, and a script may need a new session.
    let transactions =
        if job.repeats_scripts() && !job.options.connect { transactions } else { Some(1) };
    instance.exercise(|instance| {
        let lone = Load { clients: 1, threads: 1, ..load.clone() };
        let mut sessions = Sessions::open(&lone, &instance.node()?.target())?;
        let answers = Answers::collect(&mut sessions, transactions)?;
        // A meter that runs can read the backend's memory only while the session is open.
        instance.end_timing();
        Ok(answers)
    })
}

fn probe(
    job: &Job,
    variant: usize,
    instance: &mut Instance,
    transactions: Option<usize>,
) -> Option<Probed> {
    let is_asked = job.client.load().is_some() && job.options.wait_for.is_none();
    // One execution of a long statement gives both the answers and the evidence.
    let (answers, watched) = if instance.plan.steps.is_long && is_asked {
        let (answers, watched) = watch(instance, |instance| {
            instance.begin_timing(Backends::Passing);
            answers(job, instance, transactions)
        })?;
        (answers, Some((1, watched)))
    } else {
        (answers(job, instance, transactions)?, None)
    };
    instance.reset();
    let mut probed = instance.attempt(|instance| inspect(variant, instance, answers))?;
    if job.starts_stopped() || job.counts_in_variables() {
        instance.restore();
    }
    let mut action = rehearse(job, Mode::Paired, instance, OBSERVATION)?;
    let (transactions, watched) = watched.or_else(|| {
        watch(instance, |instance| {
            observe(&mut *action, instance, OBSERVATION);
            Some(action.tally(0)?.transactions)
        })
    })?;
    fill_in(&mut probed, job, transactions, watched);
    let environment = instance.plan.environment;
    if environment.plan.evidence.profile {
        match record_profile(&mut *action, instance) {
            Ok(stacks) => probed.evidence.profile = stacks,
            Err(error) => {
                probed.note(FindingKind::EvidenceMissing, None, format!("no profile: {error:#}"))
            }
        }
    }
    action.close();
    instance.stop();
    let programs = instance.readings.programs.take();
    // Our own prewarming is never timed, so it is not worth a link in every round.
    let uses_prewarm = job.workload.files.values().any(|file| file.text().contains("pg_prewarm"));
    let is_timed = |name: &String| uses_prewarm || name != warm::PREWARM_MODULE;
    probed.modules = programs.map(|all| all.into_iter().filter(is_timed).collect());
    Some(probed)
}

/// perf's stacks of the instance's nodes, while a rehearsed action keeps them busy.
pub fn record_profile<'a>(
    action: &mut dyn Action<'a>,
    instance: &mut Instance<'a>,
) -> Result<BTreeMap<String, u64>> {
    instance.reset();
    let (workspace, engine) = (instance.plan.environment.workspace, instance.plan.config.engine);
    ensure!(
        !instance.nodes().is_empty(),
        "perf needs a node that runs before the timed work begins"
    );
    let (instances, mut retries) = (std::slice::from_mut(instance), 0..5);
    loop {
        let processes = Vec::from_iter(instances[0].nodes().iter().flat_map(|it| it.processes()));
        let recorded = profile::record(workspace, engine, &processes, || {
            instances[0].reset();
            if !instances[0].has_failed() {
                action.after_reset(instances);
                action.run(instances, Duration::from_millis(500), Seed(0));
            }
        });
        // perf gives up if a backend that was still ending has gone before it attaches.
        let lost_one =
            recorded.as_ref().is_err_and(|it| it.to_string().contains("No such process"));
        if !lost_one || retries.next().is_none() {
            return recorded;
        }
    }
}

impl Probed {
    fn note(&mut self, kind: FindingKind, cell: Option<usize>, detail: String) {
        self.findings.push(Finding { kind, cell, variant: Some(self.evidence.variant), detail });
    }
}

/// Asks the node about its settings, and for the plans of the queries that were answered.
fn inspect(variant: usize, instance: &mut Instance, answers: Answers) -> Result<Probed> {
    let InstancePlan { job, steps, dataset, .. } = instance.plan;
    if job.starts_stopped() {
        instance.start_nodes()?;
    }
    let (cell, monitor) = (job.cell, Monitor::beside_clients(instance.primary()?)?);
    let (settings, problems) = monitor.settings(&instance.plan.config.settings)?;
    let mut conditions = Vec::from_iter(steps.describe());
    let storage = page_cache::storage(dataset.folder()).unwrap_or("an unknown disk".into());
    if steps.cache == CacheState::Warm {
        conditions.push(format!("the storage was {storage}"));
    } else {
        let caches = if steps.cache == CacheState::Cold { "all caches" } else { "shared buffers" };
        // Before 18, all reads were synchronous.
        let method =
            monitor.value("SELECT coalesce(current_setting('io_method', true), 'sync')")?;
        conditions.push(format!("{caches} were cold, over {storage} with io_method={method}"));
    }
    let mut probed = Probed {
        evidence: Evidence { cell, variant, conditions, ..Evidence::default() },
        settings: AppliedSettings { cell, variant, settings, shared_cpu: None },
        findings: Vec::new(),
        modules: None,
        pressure: Pressure::default(),
        plans: plans::explain(&Monitor::beside_clients(instance.node()?)?, &answers),
        answers,
    };
    if !problems.is_empty() {
        probed.note(FindingKind::SettingNotApplied, Some(cell), problems.join("; "));
    }
    if monitor.value("SHOW debug_assertions")? == "on" {
        probed.note(FindingKind::AssertionsEnabled, None, "debug_assertions is on".into());
    }
    Ok(probed)
}

/// What was seen of a stretch of work.
struct Watched {
    sampled: Sampled,
    usage: Usage,
    log_counts: BTreeMap<String, u64>,
}

/// `work` must have the instance time it.
fn watch<'a, T>(
    instance: &mut Instance<'a>,
    work: impl FnOnce(&mut Instance<'a>) -> Option<T>,
) -> Option<(T, Watched)> {
    let InstancePlan { environment, job, .. } = instance.plan;
    let log = instance
        .node()
        .ok()
        .and_then(|node| Some((node.log().try_clone().ok()?, node.log_length())));
    let mut outcome = None;
    // A session of ours could be in a command's way, as when it copies a database.
    let sampled = if matches!(job.client, Client::Absent) {
        outcome = work(instance);
        Sampled::default()
    } else {
        let monitor = instance.attempt(|instance| Monitor::apart(instance.node()?))?;
        waits::during(&monitor, || outcome = work(instance))
    };
    let log_counts =
        log.map(|(log, length)| environment.patterns.count(&log, length)).unwrap_or_default();
    Some((outcome?, Watched { sampled, usage: instance.readings.usage?, log_counts }))
}

/// Fills in the evidence and the pressure.
fn fill_in(probed: &mut Probed, job: &Job, transactions: u64, watched: Watched) {
    let Watched { sampled: Sampled { waits, saw_parallel_worker }, usage, log_counts } = watched;
    let Usage { elapsed, cpu, wal_bytes, io, .. } = usage;
    let (each, per_second) =
        (|total: f64| total / transactions as f64, |total: f64| total / elapsed.as_secs_f64());
    let is_flush =
        |event: &str| ["sync", "walwrite"].iter().any(|mark| event.to_lowercase().contains(mark));
    let busy_cores = per_second(cpu.unwrap_or_default().as_secs_f64());
    let mut plan_lines = probed.plans.values().flat_map(|(_, plan)| plan);
    probed.pressure = Pressure {
        wal_per_second: per_second(wal_bytes.unwrap_or(0) as f64),
        disk_reads_per_second: io.map(|[_, _, fetched]| per_second(fetched as f64)),
        waiting_for_flushes: waits
            .iter()
            .filter(|(event, _)| is_flush(event))
            .map(|(_, share)| share)
            .sum(),
        on_cpu: waits.get("CPU").copied().unwrap_or(0.0),
        in_long_waits: waits
            .iter()
            .filter(|(event, _)| !waits::is_brief(event))
            .map(|(_, share)| share)
            .sum(),
        cpu_seconds_a_transaction: each(cpu.unwrap_or_default().as_secs_f64()),
        is_parallel: busy_cores > 1.1 * job.work.clients as f64
            || saw_parallel_worker
            || plan_lines.any(|line| line.contains("Workers Planned")),
        transactions_per_second: per_second(transactions as f64),
    };
    probed.evidence = Evidence {
        transactions,
        waits,
        cpu_us_per_transaction: cpu
            .map(|cpu| each(cpu.as_secs_f64() * 1e6))
            .filter(|cpu| *cpu > 0.0),
        wal_bytes_per_transaction: wal_bytes.map(|bytes| each(bytes as f64)),
        read_bytes_per_transaction: io.map(|[read, ..]| each(read as f64)),
        written_bytes_per_transaction: io.map(|[_, written, _]| each(written as f64)),
        peak_memory_bytes: usage.resident_bytes,
        log_counts,
        ..std::mem::take(&mut probed.evidence)
    };
}

/// A difference counts only where both were asked the same, and the base agrees with itself.
fn compare_answers(
    base_plan: &InstancePlan,
    base: &Answers,
    others: &mut [&mut Probed],
) -> Result<()> {
    const REPEATS: usize = 4;
    let InstancePlan { environment, job, .. } = *base_plan;
    let comparable = |other: &&mut Probed| {
        let variant = other.evidence.variant;
        let mut places = base.differences(&other.answers);
        if job.differs_for(variant) {
            places.retain(|it| {
                job.of(variant).loads_as_base && base.have_same_query(&other.answers, it)
            });
        }
        places
    };
    let mut differences: Vec<_> = others.iter().map(comparable).collect();
    for _ in 0..REPEATS {
        if differences.iter().all(Vec::is_empty) {
            break;
        }
        let again =
            Instance::with(base_plan.clone(), |it| answers(job, it, Some(base.transactions)));
        environment.workspace.cancel().check()?;
        let unstable = again.map(|again| base.differences(&again)).unwrap_or_default();
        differences.iter_mut().for_each(|places| places.retain(|place| !unstable.contains(place)));
    }
    for (other, places) in
        others.iter_mut().zip(differences).filter(|(_, places)| !places.is_empty())
    {
        let places: Vec<_> =
            places.iter().map(|(script, line)| format!("{script} line {line}")).collect();
        let detail = format!("another answer than the base's to {}", places.join(", "));
        other.note(FindingKind::ResultsDiffer, Some(job.cell), detail);
    }
    Ok(())
}
