//! The untimed first visit to a cell: answers, settings, evidence, and what the mode should be.

use super::action;
use super::environment::Environment;
use super::instance::Instance;
use super::job::Job;
use super::method::Method;
use crate::cluster::Config;
use crate::cluster::dataset::Dataset;
use crate::cluster::monitor::Monitor;
use crate::evidence::answers::Answers;
use crate::evidence::usage::{Meter, Pressure};
use crate::evidence::waits::Sampled;
use crate::evidence::{plans, profile, waits};
use crate::os::seed::Seed;
use anyhow::{Context, Result};
use patchbench_model::provenance::AppliedSettings;
use patchbench_model::workload::Timed;
use patchbench_model::{Evidence, Failure, Finding, FindingKind};
use std::collections::BTreeMap;
use std::time::Duration;

const OBSERVATION: Duration = Duration::from_millis(150);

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
    variants: &[(usize, &Dataset)],
) -> Result<BTreeMap<usize, Result<Probed, Failure>>> {
    let mut all = BTreeMap::new();
    let mut transactions = None;
    for (variant, dataset) in variants {
        let config = Config { traces_modules: true, ..environment.config(job, *variant) };
        let probed = on_instance(environment, job, dataset, config, |instance| {
            probe(environment, job, *variant, instance, transactions)
        });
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
        compare_answers(environment, job, dataset, &base.answers, others)?;
    }
    Ok(all)
}

fn on_instance<'a, T>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    dataset: &Dataset,
    config: Config<'a>,
    work: impl FnOnce(&mut Instance<'a>) -> Option<T>,
) -> Result<T, Failure> {
    let mut instance = Instance::start(environment, job, dataset, config)?;
    let outcome = work(&mut instance);
    instance.failure().map_or_else(
        || outcome.ok_or(Failure { cause: "no transaction ran".into(), log: String::new() }),
        Err,
    )
}

fn answers<'a>(
    job: &Job,
    instance: &mut Instance<'a>,
    transactions: Option<usize>,
) -> Option<Answers> {
    let Some(load) = job.client.load() else { return Some(Answers::default()) };
    // A statement needs a reset before it can run again.
    let transactions = if job.repeats_scripts() { transactions } else { Some(1) };
    instance.exercise(|instance| Answers::collect(load, &instance.node.target(), transactions))
}

fn probe<'a>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    variant: usize,
    instance: &mut Instance<'a>,
    transactions: Option<usize>,
) -> Option<Probed> {
    let answers = answers(job, instance, transactions)?;
    instance.reset();
    let mut seen = Vec::new();
    let (settings, plans) = instance.attempt(|instance| {
        let monitor = Monitor::beside_clients(&instance.node)?;
        let (settings, problems) = monitor.settings(&environment.config(job, variant).settings)?;
        seen.extend(
            (!problems.is_empty())
                .then(|| (FindingKind::SettingNotApplied, Some(job.cell), problems.join("; "))),
        );
        if monitor.value("SHOW debug_assertions")? == "on" {
            seen.push((FindingKind::AssertionsEnabled, None, "debug_assertions is on".into()));
        }
        Ok((settings, plans::explain(&monitor, &answers)))
    })?;

    let instances = std::slice::from_mut(instance);
    let seed = Seed(environment.plan.measure.seed);
    let mut action = action::connect(environment, job, Method::PROBE, instances, seed);
    action.warm_up(instances, OBSERVATION / 5);
    instances[0].reset();
    action.after_reset(instances, seed);
    let (monitor, meter) = instances[0].attempt(|instance| {
        let monitor = Monitor::apart(&instance.node)?;
        let meter = Meter::start(&instance.node, &monitor)?;
        Ok((monitor, meter))
    })?;
    let log_length = instances[0].node.log_length();
    // Resets between a statement's executions would pass for its work.
    let each = if job.repeats_scripts() || job.work.reset.is_empty() {
        OBSERVATION
    } else {
        Duration::ZERO
    };
    let Sampled { waits, saw_parallel_worker } =
        waits::during(&monitor, || action.run(instances, each, seed));
    let transactions = action.tally(0)?.transactions;
    let log_counts = environment.patterns.count(instances[0].node.log(), log_length);
    let mut evidence = Evidence {
        cell: job.cell,
        variant,
        transactions,
        waits,
        log_counts,
        ..Evidence::default()
    };
    let pressure = instances[0].attempt(|instance| {
        meter
            .finish(&instance.node, &monitor, &mut evidence)
            .context("cannot read the server's usage")
    })?;

    let is_planned_parallel =
        plans.values().flat_map(|(_, plan)| plan).any(|line| line.contains("Workers Planned"));
    let pressure = Pressure {
        is_parallel: pressure.is_parallel || saw_parallel_worker || is_planned_parallel,
        ..pressure
    };

    if environment.plan.evidence.profile {
        let processes = instances[0].node.processes();
        let keep_busy = || {
            instances[0].reset();
            action.after_reset(instances, seed);
            action.run(instances, Duration::from_millis(500), seed);
        };
        match profile::record(
            environment.workspace,
            &environment.engines[variant],
            &processes,
            keep_busy,
        ) {
            Ok(stacks) => evidence.profile = stacks,
            Err(error) => {
                seen.push((FindingKind::EvidenceMissing, None, format!("no profile: {error:#}")))
            }
        }
    }
    Some(Probed {
        evidence,
        settings: AppliedSettings { cell: job.cell, variant, settings, shared_cpu: None },
        findings: seen
            .into_iter()
            .map(|(kind, cell, detail)| Finding { kind, cell, variant: Some(variant), detail })
            .collect(),
        modules: instances[0].node.loaded_modules(),
        pressure,
        answers,
        plans,
    })
}

/// A difference counts only where the base, asked again, agrees with itself.
fn compare_answers<'a>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    dataset: &Dataset,
    base: &Answers,
    others: &mut [&mut Probed],
) -> Result<()> {
    const REPEATS: usize = 4;
    let mut differences: Vec<_> =
        others.iter().map(|other| base.differences(&other.answers)).collect();
    for _ in 0..REPEATS {
        if differences.iter().all(Vec::is_empty) {
            break;
        }
        let again =
            on_instance(environment, job, dataset, environment.config(job, 0), |instance| {
                answers(job, instance, Some(base.transactions))
            });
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
        other.findings.push(Finding {
            kind: FindingKind::ResultsDiffer,
            cell: Some(job.cell),
            variant: Some(other.evidence.variant),
            detail,
        });
    }
    Ok(())
}
