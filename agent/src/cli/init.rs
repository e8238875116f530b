//! `agent init` and `agent workloads`.

use super::quote::quoted;
use super::request::DEFAULT_SPEC;
use super::terminal::say;
use super::{Exit, print, report};
use crate::os::fault::bad_input;
use crate::os::files;
use anyhow::Result;
use patchbench_model::{Files, Source, Spec, Workload, builtin, suite};
use std::path::PathBuf;

const HEAD: &str = include_str!("templates/head.toml");
const WORKLOADS: &str = include_str!("templates/workloads.toml");
const MEASURE: &str = include_str!("templates/measure.toml");

#[derive(clap::Args)]
pub struct Args {
    /// Where to write; by default here. A built-in's name stands for --workload
    folder: Option<PathBuf>,
    /// Copy this built-in's definition and files out, for editing
    #[arg(long, value_name = "NAME")]
    workload: Option<String>,
    /// Unpack the spec, patches and scripts of a result file or a run's URL, with the source that it built
    #[arg(long, value_name = "RESULT", conflicts_with = "workload")]
    from: Option<String>,
}

pub fn main(args: &Args) -> Result<Exit> {
    let (mut folder, mut workload) = (args.folder.clone(), args.workload.clone());
    if workload.is_none() && args.from.is_none() {
        let is_builtin = |folder: &mut PathBuf| {
            !folder.exists() && builtin::names().contains(&&*folder.to_string_lossy())
        };
        workload = folder.take_if(is_builtin).map(|name| name.display().to_string());
    }
    let (spec, mut files) = match (&args.from, workload) {
        (Some(result), _) => unpack(result)?,
        (None, Some(name)) => {
            let unknown = || {
                bad_input(format!(
                    "there is no built-in workload `{name}`; there are {}, and the standing ones that `agent workloads` lists",
                    builtin::names().join(", ")
                ))
            };
            let workload = builtin::get(&name).ok_or_else(unknown)?;
            let alone = Spec { workloads: vec![workload.spec], ..Spec::default() };
            let written = patchbench_intake::spec::to_toml(&alone);
            let definition = builtin::definition(&name).unwrap_or(&written);
            ([HEAD, definition, MEASURE].join("\n"), workload.files)
        }
        (None, None) => ([HEAD, WORKLOADS, MEASURE].join("\n"), Files::new()),
    };
    files.insert(DEFAULT_SPEC.into(), spec.as_str().into());
    let folder = folder.unwrap_or_else(|| ".".into());
    if let Some(name) = files.keys().find(|name| folder.join(name).symlink_metadata().is_ok()) {
        return Err(bad_input(format!(
            "{} exists, and nothing was written; name another folder, as in `agent init new`",
            folder.join(name).display()
        )));
    }
    std::fs::create_dir_all(&folder)?;
    for (name, content) in &files {
        say(&format!("wrote {}", files::write(&folder, name, &content.0, None)?.display()));
    }
    Ok(Exit::Done)
}

/// The spec and files that repeat a run, on the very source that it built.
fn unpack(name: &str) -> Result<(String, Files)> {
    let result = report::read_result(name)?;
    let plan = result.plan.ok_or_else(|| bad_input(format!("{name} holds samples but no spec")))?;
    let plan = match &result.provenance {
        Some(provenance) => plan.pinned(&provenance.pin),
        None => {
            say("warning: this run built nothing, so its source is not pinned and may have moved");
            plan
        }
    };
    patchbench_intake::validate(&plan)?;
    let (mut spec, files) = patchbench_intake::unplan(&plan);
    match &plan.source {
        // Or the base would now be named after its commit.
        Source::Git { git_ref: Some(_), .. } if plan.name_base_by_version => {
            spec.base.name = result.design.variants.into_iter().next();
        }
        Source::Dir { path } | Source::Install { path } => {
            say(&format!("warning: the base is the folder {path}, which may have changed since"));
        }
        _ => {}
    }
    if let Some(reference) = &plan.measure.reference {
        say(&format!("to repeat it, run with --reference {}", quoted(reference)));
    }
    Ok((patchbench_intake::spec::to_toml(&spec), files))
}

pub fn list_workloads() -> Result<Exit> {
    let describe = |workload: &Workload| {
        let metrics: Vec<_> = workload
            .metrics()
            .into_iter()
            .filter(|metric| metric.primary)
            .map(|metric| metric.name)
            .collect();
        let axes: String = axes(workload).map(|axis| format!("    {axis}\n")).collect();
        format!(
            "{} ({})\n  {}\n{axes}",
            workload.name,
            metrics.join(", "),
            workload.spec.description.as_deref().unwrap_or_default()
        )
    };
    let mut parts = Vec::from_iter(builtin::all().iter().map(describe));
    for area in suite::areas() {
        let lines = area.workloads.iter().map(|workload| {
            let description = workload.spec.description.as_deref().unwrap_or_default();
            format!("  {:<24} {description}\n", workload.name)
        });
        parts.push(format!("The standing suite: {}\n{}", area.name, String::from_iter(lines)));
    }
    print(&parts.join("\n"))
}

/// As `--axis` takes them.
pub fn axes(workload: &Workload) -> impl Iterator<Item = String> {
    workload.spec.axes.iter().map(|(axis, values)| {
        format!("{axis}={}", values.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
    })
}
