//! Builds every variant, and gives each its own copy of its install.

use super::prepare::{self, Origin};
use crate::build::engine::Engine;
use crate::build::{self, Builder};
use crate::os::parallel;
use anyhow::{Context, Result};
use patchbench_model::Plan;

/// One for each variant, in order.
pub fn obtain(builder: Builder, plan: &Plan, origins: &[Origin]) -> Result<Vec<Engine>> {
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
    let stage = |(index, (origin, build)): (usize, (&Origin, &Option<build::Build>))| {
        let mut engine = match origin {
            Origin::Recipe(recipe) => Engine::from_build(
                builder.workspace,
                index,
                build.as_ref().context("a recipe has a build")?,
                recipe,
            )?,
            Origin::Install { path, .. } => Engine::from_install(builder.workspace, index, path)?,
        };
        for (workload_index, workload) in plan.workloads.iter().enumerate() {
            engine.add_extension(builder.workspace, workload_index, workload).with_context(
                || format!("the extension of {} on {}", workload.name, plan.variants[index].name),
            )?;
        }
        Ok(engine)
    };
    parallel::each(origins.iter().zip(&builds).enumerate(), stage).into_iter().collect()
}
