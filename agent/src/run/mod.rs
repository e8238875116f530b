//! One run, from a pinned plan to its last sample. `agent run` and `agent work` share it.

pub mod continuation;
mod engines;
pub mod journal;
mod measuring;
pub mod prepare;
mod progress;
pub mod shell;
pub mod versions;

use crate::build::Builder;
use crate::evidence::{profile, regress};
use crate::experiment::Environment;
use crate::os::cancel::Cancel;
use crate::os::host;
use crate::os::launcher::Confinement;
use crate::rounds::recorder::Recorder;
use crate::source::Sources;
use crate::workspace::cache::Cache;
use crate::workspace::{Observer, Workspace};
use anyhow::Result;
use patchbench_model::{Event, Finding, FindingKind, Layouts, Pin, Plan, Provenance};
use prepare::{Origin, Prepared};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

/// Owns what the floors below borrow during one run.
pub struct Runner {
    pub cache: Cache,
    pub workspace: Workspace,
    pub observer: Arc<dyn Observer>,
    /// The plan's paths are relative to this folder.
    origin: PathBuf,
}

impl Runner {
    pub fn new(
        cache: Cache,
        origin: PathBuf,
        confinement: Confinement,
        cancel: Cancel,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        Ok(Self {
            workspace: Workspace::new(&cache, confinement, cancel)?,
            cache,
            observer,
            origin,
        })
    }

    pub fn sources(&self) -> Sources<'_> {
        let Builder { cache, workspace, observer } = self.builder();
        Sources { cache, workspace, observer, origin: &self.origin }
    }

    pub fn builder(&self) -> Builder<'_> {
        Builder { cache: &self.cache, workspace: &self.workspace, observer: &*self.observer }
    }

    /// Goes on from whatever the recorder's result already holds. The caller records how it ended.
    pub fn run(
        &self,
        plan: &Plan,
        pin: &Pin,
        command: &str,
        recorder: &mut Recorder,
    ) -> Result<()> {
        let started = Instant::now();
        let prepared = Prepared::new(self.sources(), plan, pin)?;
        let origins = prepared.origins(self.sources())?;
        if let Some(Err(error)) = plan.evidence.profile.then(|| profile::try_perf(&self.workspace))
        {
            self.observer.log(&format!("there will be no profiles: {error:#}"));
        }
        let engines = engines::obtain(self.builder(), plan, &origins, &prepared.differences)?;
        let is_prebuilt = origins.iter().any(|origin| matches!(origin, Origin::Install { .. }));
        let layouts = if is_prebuilt { Layouts::Fixed } else { plan.measure.layouts };
        let provenance = Provenance {
            patchbench_version: env!("CARGO_PKG_VERSION").into(),
            command: command.into(),
            host: host::describe(),
            pin: pin.clone(),
            layouts,
            builds: engines.timed.iter().map(|engine| engine.info.clone()).collect(),
        };
        recorder.record(Event::Built {
            base_name: prepare::name(plan, 0, &origins[0]),
            provenance: Box::new(provenance),
        })?;

        for (index, (origin, engine)) in origins.iter().zip(&engines.timed).enumerate() {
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
            if let Some(summary) = &recipe.changes.many_commits {
                note(FindingKind::ManyCommits, summary.clone())?;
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
                        self.builder(),
                        index,
                        &plan.variants[index],
                        recipe,
                        assertions,
                        &prepared.patterns,
                    )?))?;
                }
            }
        }

        let _host = self.builder().locks().host_for_measuring()?;
        self.observer.step("running initdb");
        let environment = Environment::new(&self.workspace, plan, &engines, &prepared.patterns)?;
        measuring::run(self.builder(), &environment, &prepared.jobs, layouts, started, recorder)
    }
}
