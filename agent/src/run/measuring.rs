//! The part of a run that needs the host to itself: a hunt's screening, the rounds, and a hunt's profiles.

use super::progress::{self, Display};
use crate::build::Builder;
use crate::evidence::profile;
use crate::experiment::job::{self, Job};
use crate::experiment::{Datasets, Environment, RealExperiment, RealScreener};
use crate::rounds::hunt::{self, Changes, Field};
use crate::rounds::{self, recorder::Recorder};
use anyhow::Result;
use patchbench_model::{Event, Layouts, Stop};
use patchbench_report::{Options, Report};
use std::time::{Duration, Instant};

/// A hunt's budget pays for its builds up to this share, so that a first build leaves time to measure.
const MOST_FOR_BUILDING: f64 = 0.15;
/// Its rounds leave this share for the one that has begun, the profiles and clearing up.
const LEFT_FOR_THE_END: f64 = 0.08;

/// `jobs` are all of the plan's, and the run began at `started`.
pub fn run(
    builder: Builder,
    environment: &Environment,
    jobs: &[Job],
    layouts: Layouts,
    started: Instant,
    recorder: &mut Recorder,
) -> Result<()> {
    let (plan, observer) = (environment.plan, builder.observer);
    let mut datasets = Datasets::new(builder);
    let (mut measure, mut spent_building) = (plan.measure.clone(), Duration::ZERO);
    if plan.measure.hunt && recorder.result().screening().is_none() {
        if let Stop::Precision { budget, .. } = &mut measure.stop {
            spent_building = started.elapsed().min(budget.0.mul_f64(MOST_FOR_BUILDING));
            budget.0 = budget.0.mul_f64(1.0 - LEFT_FOR_THE_END);
        }
        let design = &recorder.result().design;
        let candidates = plan.workloads.iter().filter(|it| it.spec.candidate).map(|it| &*it.name);
        let field =
            Field { design, candidates: candidates.collect(), changes: changes(environment) };
        let mut screener = RealScreener::new(
            environment,
            jobs,
            &mut datasets,
            layouts,
            Instant::now() - spent_building,
        )?;
        let mut announce = |step, cell: Option<usize>, spent| {
            observer.progress(progress::of_hunt(
                plan,
                step,
                cell.map(|it| &design.cells[it]),
                spent,
            ))
        };
        let screening = hunt::run(&plan.measure, &field, &mut screener, &mut announce)?;
        recorder.record(Event::Screened(Box::new(screening)))?;
    }
    let chosen = recorder
        .result()
        .screening()
        .map(|it| job::chosen(plan, environment.workspace.cancel(), it))
        .transpose()?;
    let jobs = chosen.as_deref().unwrap_or(jobs);
    let mut experiment =
        RealExperiment::new(environment, jobs, datasets, layouts, recorder.result())?;
    let mut display = Display::new(plan, &recorder.result().design, observer);
    rounds::run(&measure, &mut experiment, recorder, &mut display)?;

    let report = (plan.measure.hunt && !plan.evidence.profile)
        .then(|| Report::new(recorder.result(), &Options::default()));
    let extremes =
        report.and_then(|report| report.ok()?.hunt).map(|hunt| hunt.extremes).unwrap_or_default();
    if !extremes.is_empty() && profile::try_perf(environment.workspace).is_ok() {
        observer.step("profiling what changed");
        for cell in std::collections::BTreeSet::from_iter(extremes.iter().map(|it| it.cell)) {
            recorder.keep(experiment.profile(cell)?)?;
        }
    }
    Ok(())
}

/// The least that reach can tell about any variant that differs from the base.
fn changes(environment: &Environment) -> Changes {
    let variants = &environment.plan.variants;
    let of_variant = |index: usize| {
        let changed = environment.engines[index].info.changed.as_ref();
        let (own, base) = (&variants[index], &variants[0]);
        let differs_otherwise =
            (&own.settings, &own.variables, &own.env, &own.configure, &own.cflags)
                != (&base.settings, &base.variables, &base.env, &base.configure, &base.cflags);
        match changed.filter(|_| environment.instrumented[index].is_some() && !differs_otherwise) {
            None => Changes::Uncounted,
            Some(changed) if changed.uncounted.is_empty() => Changes::Counted,
            Some(_) => Changes::PartlyCounted,
        }
    };
    let others = (1..variants.len()).filter(|index| !variants[*index].is_control_of(&variants[0]));
    others.map(of_variant).max().unwrap_or(Changes::Uncounted)
}
