//! Builds every variant, and gives each its own copy of its install.

use super::prepare::{self, Origin};
use crate::build::engine::Engine;
use crate::build::reach::{Difference, Instrumented};
use crate::build::{self, Build, Builder};
use crate::experiment::{ClientPatches, Engines};
use crate::os::{fault, parallel};
use anyhow::{Context, Result};
use patchbench_model::Plan;

pub fn obtain(
    builder: Builder,
    plan: &Plan,
    origins: &[Origin],
    differences: &[Difference],
) -> Result<Engines> {
    // One after another, since each build uses all cores.
    let mut builds = Vec::new();
    for (index, origin) in origins.iter().enumerate() {
        builds.push(if let Origin::Recipe(recipe) = origin {
            Some(build::obtain(builder, &prepare::name(plan, index, origin), recipe)?)
        } else {
            None
        });
    }
    let _host = builder.locks().host_for_building()?;
    builder.observer.step("copying the installs");
    let stage = |(index, (origin, build)): (usize, (&Origin, &Option<Build>))| {
        let variant = &plan.variants[index];
        let mut engine = match origin {
            Origin::Recipe(recipe) => Engine::from_build(
                builder.workspace,
                index,
                build.as_ref().context("a recipe has a build")?,
                recipe,
            )?,
            Origin::Install { path, .. } => {
                Engine::from_install(builder.workspace, index, variant, path)?
            }
        };
        for (workload_index, workload) in plan.workloads.iter().enumerate() {
            engine
                .add_extension(builder.workspace, variant, workload_index, workload)
                .with_context(|| {
                    format!("the extension of {} on {}", workload.name, variant.name)
                })?;
        }
        Ok(engine)
    };
    let staged = parallel::each(origins.iter().zip(&builds).enumerate(), stage);
    let mut timed = staged.into_iter().collect::<Result<Vec<_>>>()?;
    let mut instrumented = Vec::new();
    for (index, (engine, build)) in timed.iter_mut().zip(&builds).enumerate() {
        let name = &plan.variants[index].name;
        instrumented.push(instrument(builder, name, engine, build.as_ref(), &differences[index])?);
    }
    Ok(Engines { timed, instrumented, client_patches: ClientPatches::of(differences) })
}

/// Also notes the variant's changes in its engine. If counting fails, its reach is unknown.
fn instrument(
    builder: Builder,
    name: &str,
    engine: &mut Engine,
    build: Option<&Build>,
    difference: &Difference,
) -> Result<Option<Instrumented>> {
    let (mut changed, mut instrumented) = (difference.without_counting(), None);
    if let Some(build) = build.filter(|_| difference.files.iter().any(|file| file.is_searched)) {
        builder.observer.step(&format!("preparing to count the changed lines of {name}"));
        match Instrumented::make(builder.workspace, engine, build, difference) {
            Ok(made) => (changed, instrumented) = made,
            Err(error) => {
                builder.workspace.cancel().check()?;
                let failure = fault::failure(&error);
                builder.workspace.rule_out_full_disk(&failure)?;
                builder.observer.log(&format!("the reach of {name} is unknown: {error:#}"));
                changed.problem = Some(format!("the build that counts failed ({})", failure.cause));
            }
        }
    }
    engine.info.changed = Some(changed);
    Ok(instrumented)
}
