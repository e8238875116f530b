//! One run, from a pinned plan to its last sample. `agent run` and `agent work` share it.

use crate::build::engine::Engine;
use crate::build::{self, regress};
use crate::context::Context;
use crate::evidence::profile;
use crate::journal::Recorder;
use crate::prepare::{self, Origin, Prepared};
use crate::{host, measure, parallel};
use anyhow::{Context as _, Result};
use patchbench_model::{Event, Finding, FindingKind, Layouts, Pin, Plan, Provenance};

/// Goes on from whatever the recorder's result already holds. The caller records how it ended.
pub fn run(
    context: &Context,
    plan: &Plan,
    pin: &Pin,
    command: &str,
    recorder: &mut Recorder,
) -> Result<()> {
    let prepared = Prepared::new(context, plan, pin)?;
    let origins = prepared.origins(context)?;
    if let Some(Err(error)) = plan.evidence.profile.then(|| profile::try_perf(context)) {
        context.observer.log(&format!("there will be no profiles: {error:#}"));
    }
    let engines = engines(context, plan, &origins)?;
    let is_prebuilt = origins.iter().any(|origin| matches!(origin, Origin::Install { .. }));
    let layouts = if is_prebuilt { Layouts::Fixed } else { plan.measure.layouts };
    let provenance = Provenance {
        patchbench_version: env!("CARGO_PKG_VERSION").into(),
        command: command.into(),
        host: host::describe(),
        pin: pin.clone(),
        layouts,
        builds: engines.iter().map(|engine| engine.info.clone()).collect(),
    };
    recorder.record(Event::Built {
        base_name: prepare::name(plan, 0, &origins[0]),
        provenance: Box::new(provenance),
    })?;

    for (index, (origin, engine)) in origins.iter().zip(&engines).enumerate() {
        let mut note = |kind, detail| {
            recorder.note(Finding { kind, cell: None, variant: Some(index), detail })
        };
        if !engine.is_optimized() {
            note(FindingKind::Unoptimized, format!("CFLAGS are `{}`", engine.info.cflags))?;
        }
        let Origin::Recipe(recipe) = origin else { continue };
        if recipe.changes.fuzzed {
            note(FindingKind::PatchFuzz, "some of a hunk's context did not match".into())?;
        }
        for assertions in [false, true] {
            let is_done = recorder
                .result()
                .checks
                .iter()
                .any(|check| (check.variant, check.assertions) == (index, assertions));
            let is_control = index > 0 && plan.variants[index].is_control_of(&plan.variants[0]);
            if plan.evidence.check && !is_done && !is_control {
                recorder.record(Event::Check(regress::check(
                    context,
                    index,
                    &plan.variants[index],
                    recipe,
                    assertions,
                    &prepared.patterns,
                )?))?;
            }
        }
    }
    measure::run(context, plan, &prepared.jobs, &engines, layouts, &prepared.patterns, recorder)
}

fn engines(context: &Context, plan: &Plan, origins: &[Origin]) -> Result<Vec<Engine>> {
    // One after another, since each build uses all cores.
    let mut builds = Vec::new();
    for (index, origin) in origins.iter().enumerate() {
        builds.push(if let Origin::Recipe(recipe) = origin {
            Some(build::obtain(context, &prepare::name(plan, index, origin), recipe)?)
        } else {
            None
        });
    }
    let _host = host::lock::for_building(context)?;
    context.step("copying the installs");
    let stage = |(index, (origin, build)): (usize, (&Origin, &Option<build::Build>))| {
        let mut engine = match origin {
            Origin::Recipe(recipe) => Engine::from_build(
                context,
                index,
                build.as_ref().context("a recipe has a build")?,
                recipe,
            )?,
            Origin::Install { path, .. } => Engine::from_install(context, index, path)?,
        };
        for (workload_index, workload) in plan.workloads.iter().enumerate() {
            engine.add_extension(context, workload_index, workload).with_context(|| {
                format!("the extension of {} on {}", workload.name, plan.variants[index].name)
            })?;
        }
        Ok(engine)
    };
    parallel::each(origins.iter().zip(&builds).enumerate(), stage).into_iter().collect()
}
