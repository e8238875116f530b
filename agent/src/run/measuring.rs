//! The part of a run that needs the host to itself: a hunt's screening, the rounds, and a hunt's profiles.

use super::progress::{self, Display};
use crate::build::Builder;
use crate::evidence::profile;
use crate::experiment::job::{self, Job};
use crate::experiment::{Datasets, Environment, RealExperiment, RealScreener};
use crate::rounds::hunt::{self, Changes, Field};
use crate::rounds::{self, recorder::Recorder};
use anyhow::Result;
use patchbench_model::{Event, Layouts};
use patchbench_report::{Options, Report};

/// `jobs` are all of the plan's.
pub fn run(
    builder: Builder,
    environment: &Environment,
    jobs: &[Job],
    layouts: Layouts,
    recorder: &mut Recorder,
) -> Result<()> {
    let (plan, observer) = (environment.plan, builder.observer);
    let mut datasets = Datasets::new(builder);
    if plan.measure.hunt && recorder.result().screening().is_none() {
        let design = &recorder.result().design;
        let candidates = plan.workloads.iter().filter(|it| it.spec.candidate).map(|it| &*it.name);
        let field =
            Field { design, candidates: candidates.collect(), changes: changes(environment) };
        let mut screener = RealScreener::new(environment, jobs, &mut datasets, layouts)?;
        let mut announce = |step, cell, spent| {
            observer.progress(progress::of_hunt(plan, step, &design.cells[cell], spent))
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
    rounds::run(&plan.measure, &mut experiment, recorder, &mut display)?;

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
