//! All that a run does before it builds, which is also all that `agent check` does.

use crate::build::engine::{describe_install, version_in};
use crate::build::reach::Difference;
use crate::build::recipe::Recipe;
use crate::evidence::logs::Patterns;
use crate::experiment::job::{self, Job};
use crate::experiment::preflight;
use crate::os::fault::bad_input;
use crate::source::changes::{self, Changes};
use crate::source::{self, Sources, Tree};
use anyhow::{Context, Result};
use patchbench_model::{Pin, Plan, Source, Variant};
use std::path::PathBuf;

pub struct Prepared<'a> {
    pub jobs: Vec<Job<'a>>,
    pub patterns: Patterns,
    /// How each variant's source differs from the base's. A prebuilt one has no difference.
    pub differences: Vec<Difference>,
    plan: &'a Plan,
    pin: &'a Pin,
    /// With each variant's changes to it; absent where the base is prebuilt.
    source: Option<(Tree, Vec<Changes>)>,
}

/// Where a variant's programs come from.
pub enum Origin<'a> {
    Recipe(Recipe<'a>),
    Install { path: PathBuf, version: String },
}

impl<'a> Prepared<'a> {
    pub fn new(sources: Sources, plan: &'a Plan, pin: &'a Pin) -> Result<Self> {
        let jobs = job::all(plan, sources.workspace.cancel())?;
        let patterns = Patterns::new(&plan.evidence.log_patterns)?;
        preflight::check_host(sources.workspace.scratch.root(), plan, &jobs)?;
        let source = source::fetch(sources, &pin.source)?.map(|tree| {
            changes::of_variants(sources, plan, pin, &tree).map(|changes| (tree, changes))
        });
        let source = source.transpose()?;
        let difference = |(index, variant): (usize, &Variant)| match &source {
            Some((tree, changes)) if variant.install.is_none() => {
                Difference::new(tree, &changes[0], &changes[index])
            }
            _ => Difference::default(),
        };
        let differences = plan.variants.iter().enumerate().map(difference).collect();
        Ok(Self { jobs, patterns, differences, plan, pin, source })
    }

    /// One for each variant, in order.
    pub fn origins(&self, sources: Sources) -> Result<Vec<Origin<'_>>> {
        let base_install =
            if let Source::Install { path } = &self.pin.source { Some(path) } else { None };
        let origin = |(index, variant): (usize, &Variant)| {
            let Some(install) = variant.install.as_ref().or(base_install) else {
                let (tree, changes) =
                    self.source.as_ref().context("a base is source or an install")?;
                let (own, launcher) = (&changes[index], &sources.workspace.launcher);
                let base = if own.is_own_release { own } else { &changes[0] };
                let recipe = Recipe::new(launcher, self.plan, variant, own.tree(tree), own, base)?;
                // The base needs a patched module too, or there is nothing to compare it with.
                let patched = self.differences.iter().flat_map(Difference::contrib_modules);
                return Ok(Origin::Recipe(recipe.with_contrib(patched)));
            };
            if self.plan.evidence.check {
                return Err(bad_input(format!(
                    "`make check` needs source, and variant {} is prebuilt; drop `check`",
                    variant.name
                )));
            }
            let path = source::existing(sources.origin, install, "install")?;
            let version = version_in(
                describe_install(&sources.workspace.launcher, &path)?
                    .get("VERSION")
                    .map_or("", String::as_str),
            );
            Ok(Origin::Install { path, version })
        };
        self.plan.variants.iter().enumerate().map(origin).collect()
    }
}

impl Origin<'_> {
    pub fn version(&self) -> &str {
        match self {
            Self::Recipe(recipe) => &recipe.named_tree().version,
            Self::Install { version, .. } => version,
        }
    }
}

/// A variant's name. The base may take its version's, now that it is known.
pub fn name(plan: &Plan, index: usize, origin: &Origin) -> String {
    let is_free = plan.variants.iter().all(|variant| variant.name != origin.version());
    if index == 0 && plan.name_base_by_version && is_free {
        origin.version().into()
    } else {
        plan.variants[index].name.clone()
    }
}
