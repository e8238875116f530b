//! `agent check`.

use super::request::{Planned, Request};
use super::terminal::{self, printable};
use super::{Exit, print};
use crate::build::nearest;
use crate::build::reach::Difference;
use crate::run::Runner;
use crate::run::prepare::{self, Origin, Prepared};
use crate::source;
use anyhow::{Context, Result};
use patchbench_model::words::rough_time;
use patchbench_model::{Plan, Stop};

pub fn main(request: &Request) -> Result<Exit> {
    let planned = request.plan()?;
    let plan = super::versions::begin(&planned)?.plan.context("a run has a plan")?;
    let Planned { origin, .. } = planned;
    let runner = terminal::runner(origin)?;
    let lines = describe(&runner, &plan)?;
    drop(runner);
    print(&printable(&(lines.join("\n") + "\n")))
}

fn describe(runner: &Runner, plan: &Plan) -> Result<Vec<String>> {
    let pin = source::pin(runner.sources(), plan)?;
    let prepared = Prepared::new(runner.sources(), plan, &pin)?;
    let origins = prepared.origins(runner.sources())?;
    let mut lines = vec![plan.title.clone(), String::new(), "Variants".into()];
    let (mut build_seconds, mut planned) = (0, Vec::new());
    for (index, (variant, origin)) in plan.variants.iter().zip(&origins).enumerate() {
        let name = prepare::name(plan, index, origin);
        let Origin::Recipe(recipe) = origin else {
            lines.push(format!("  {name}: PostgreSQL {}, prebuilt", origin.version()));
            continue;
        };
        let (state, seconds) = match recipe.parent() {
            _ if recipe.is_cached(&runner.cache) => ("built", 0),
            _ if planned.contains(&recipe.key()) => ("shares a build", 0),
            Some(parent) if parent.is_cached(&runner.cache) || planned.contains(&parent.key()) => {
                ("to derive from the base's build", 15)
            }
            _ if nearest::exists(&runner.cache, recipe)? => ("to derive from a cached build", 15),
            _ => ("to build from scratch", 30 + 500 / crate::os::host::cores() as u64),
        };
        build_seconds += seconds;
        planned.push(recipe.key());
        let commit = recipe.commit().map(|commit| format!(" at {commit:.12}")).unwrap_or_default();
        lines.push(format!("  {name}: PostgreSQL {}{commit}, {state}", origin.version()));
        lines.extend(
            variant.patches.iter().map(|patch| {
                format!("    applies {} ({:.12})", patch.name, patch.content.sha256())
            }),
        );
        lines.extend(recipe.changes.notes.iter().map(|note| format!("    {note}")));
        if !recipe.changes.files.is_empty() {
            lines.push(format!(
                "    changed files: {}, source hash {:.12}",
                recipe.changes.files.len(),
                recipe.changes.hash()
            ));
        }
        lines.extend(changed_files(&prepared.differences[index]).map(|it| format!("      {it}")));
        if !recipe.contrib.is_empty() {
            lines.push(format!(
                "    with contrib: {}",
                Vec::from_iter(recipe.contrib.clone()).join(", ")
            ));
        }
    }
    lines.push("Workloads".into());
    for workload in &plan.workloads {
        lines.push(format!("  {}, cells: {}", workload.name, workload.cells().len()));
        lines.extend(super::init::axes(workload).map(|axis| format!("    {axis}")));
    }
    let fallbacks: std::collections::BTreeSet<_> =
        prepared.jobs.iter().filter_map(|job| job.client.why_only_pgbench()).collect();
    lines.extend(
        fallbacks
            .into_iter()
            .map(|reason| format!("  pgbench will run this in the isolated mode: {reason}")),
    );

    let (stop, bound) = match plan.measure.stop {
        Stop::Rounds(rounds) => (format!("{rounds} rounds"), "about"),
        Stop::Precision { precision, .. } => (format!("to a precision of {precision}"), "at most"),
    };
    lines.push(format!(
        "Measuring: mode {}, {} layouts, {stop}",
        plan.measure.mode, plan.measure.layouts
    ));
    let building = if build_seconds > 0 {
        format!("about {} of building, then ", rough_time(build_seconds))
    } else {
        String::new()
    };
    lines.push(format!(
        "Estimated time: {building}{bound} {} of measuring",
        rough_time(plan.estimated_time().as_secs())
    ));
    Ok(lines)
}

/// A line for each file that differs from the base's, with its changed functions.
fn changed_files(difference: &Difference) -> impl Iterator<Item = String> {
    const MOST_FILES: usize = 200;
    let line = |path: &String| {
        let Some(file) = difference.files.iter().find(|file| file.path == *path) else {
            return format!("{path}: no code");
        };
        let mut names: Vec<_> = file.functions.iter().map(|it| it.name.as_str()).collect();
        names.dedup();
        names.extend((file.is_searched && file.has_other_changes).then_some("outside functions"));
        if names.is_empty() { path.clone() } else { format!("{path}: {}", names.join(", ")) }
    };
    let more = difference.paths.len().checked_sub(MOST_FILES).filter(|more| *more > 0);
    difference
        .paths
        .iter()
        .take(MOST_FILES)
        .map(line)
        .chain(more.map(|it| format!("and {it} more")))
}
