//! What stays the same through all rounds: the engines, their templates and the scripts on disk.

use super::client_patches::ClientPatches;
use super::job::Job;
use super::scripts::Scripts;
use crate::build::engine::Engine;
use crate::build::reach::Instrumented;
use crate::cluster::dataset::Template;
use crate::cluster::{Config, DEFAULT_DATABASE};
use crate::evidence::logs::Patterns;
use crate::os::parallel;
use crate::workspace::Workspace;
use anyhow::{Context, Result};
use patchbench_model::{Mode, Plan, Variant};

/// Each list has one for each variant, in order.
pub struct Engines {
    pub timed: Vec<Engine>,
    /// For the variants that have changed lines to count.
    pub instrumented: Vec<Option<Instrumented>>,
    pub client_patches: ClientPatches,
}

pub struct Environment<'a> {
    pub workspace: &'a Workspace,
    pub plan: &'a Plan,
    /// One for each variant, like the templates.
    pub engines: &'a [Engine],
    pub instrumented: &'a [Option<Instrumented>],
    pub client_patches: ClientPatches,
    pub templates: Vec<Template>,
    pub scripts: Scripts,
    pub patterns: &'a Patterns,
}

impl<'a> Environment<'a> {
    pub fn new(
        workspace: &'a Workspace,
        plan: &'a Plan,
        engines: &'a Engines,
        patterns: &'a Patterns,
    ) -> Result<Self> {
        let &Engines { timed: ref engines, ref instrumented, client_patches } = engines;
        let scripts = Scripts::write(&workspace.scratch, plan)?;
        let init = |(variant, engine): (&Variant, _)| {
            Template::init(workspace, engine).with_context(|| format!("variant {}", variant.name))
        };
        let templates = parallel::each(plan.variants.iter().zip(engines), init);
        let templates = templates.into_iter().collect::<Result<_>>()?;
        Ok(Self {
            workspace,
            plan,
            engines,
            instrumented,
            client_patches,
            templates,
            scripts,
            patterns,
        })
    }

    /// The spec's mode, unless only pgbench would run the changed code.
    pub fn asked_mode(&self, job: &Job) -> Mode {
        let measure = &self.plan.measure;
        if self.client_patches.needs_pgbench(job, measure) { Mode::Isolated } else { measure.mode }
    }

    pub fn config(&self, job: &Job, variant: usize) -> Config<'a> {
        Config {
            engine: &self.engines[variant],
            clients: &self.engines
                [if self.client_patches.uses_own_clients(job) { variant } else { 0 }],
            settings: super::settings::of(job, &self.plan.variants, variant),
            env: &self.plan.variants[variant].env,
            cpus: &self.plan.measure.server_cpus,
            database: DEFAULT_DATABASE.into(),
            traces_modules: false,
        }
    }
}
