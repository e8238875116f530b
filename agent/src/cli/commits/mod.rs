//! The commands that measure along a repository's history.

pub mod bisect;
pub mod follow;
pub mod history;
mod search;

use super::request::{Planned, Request};
use super::terminal::say;
use crate::os::fault::bad_input;
use crate::source;
use anyhow::{Result, ensure};
use patchbench_model::{Percent, Plan, Source};
use std::path::Path;

/// The flags of `agent run` that choose variants. Here the commits are the variants.
const OF_VARIANTS: [&str; 8] =
    ["base", "patch", "branch", "tree", "commitfest", "variant", "control", "each_patch"];

/// They stay known, so that using one gets a clear error.
pub fn hide_variants(arg: clap::Arg) -> clap::Arg {
    let is_hidden = arg.is_hide_set() || OF_VARIANTS.contains(&arg.get_id().as_str());
    arg.hide(is_hidden)
}

/// The plan from which that of each comparison is made.
fn template(
    request: &Request,
    repository: Option<&str>,
    git_ref: &str,
    margin: Option<Percent>,
) -> Result<Planned> {
    let address = repository.map(address).transpose()?.unwrap_or_default();
    let mut planned = request.plan_without_variants(format!("{address}#{git_ref}"))?;
    if !planned.spec.variants.is_empty() {
        say("note: the spec's variants are left out, since the commits take their place");
    }
    planned.plan.measure.margin = margin.unwrap_or(planned.plan.measure.margin);
    patchbench_intake::validate(&planned.plan)?;
    crate::experiment::job::all(&planned.plan, &Default::default())?;
    Ok(planned)
}

/// A folder becomes absolute, since a spec's paths are relative to the spec.
fn address(repository: &str) -> Result<String> {
    match source::is_remote(repository) {
        true => Ok(repository.into()),
        false => {
            let folder = Path::new(repository).canonicalize();
            let missing = |error| bad_input(format!("cannot find --repo {repository}: {error}"));
            Ok(folder.map_err(missing)?.display().to_string())
        }
    }
}

fn repository_of(plan: &Plan) -> Option<&str> {
    match &plan.source {
        Source::Git { address, .. } => address.as_deref(),
        _ => None,
    }
}

fn refuse_hunt(plan: &Plan) -> Result<()> {
    let why = "a hunt would choose other cells at each commit; name the workloads, or use `suite`";
    ensure!(!plan.measure.hunt, bad_input(why));
    Ok(())
}
