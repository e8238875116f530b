//! Plans the form's spec, and finds at once all that would stop it here or on an agent.

use crate::paths::Exact;
use crate::{Check, workloads};
use patchbench_intake::{self as intake, Error, Selection};
use patchbench_model::spec::{BaseSpec, WorkloadSpec};
use patchbench_model::{Files, Plan, Spec, Stop, Value, Workload};
use patchbench_script::{Script, ScriptError};
use std::collections::BTreeSet;

const OLDEST_RELEASE: u32 = 15;
/// A workload that takes the place of others while the rest of a spec is checked.
const STAND_IN: &str = "select-only";
/// Each takes another plan.
const MOST_ERRORS: usize = 12;

/// Planning stops at its first error, so the part at fault is set aside and the rest planned again.
pub fn plan(mut spec: Spec, files: &Files, check: Check) -> Result<Plan, Vec<Error>> {
    let mut errors = old_releases(&spec);
    for _ in 0..MOST_ERRORS {
        let plan = intake::plan(&spec, &Exact(files), &Selection::default());
        let error = match plan.and_then(|plan| check(&plan).map(|()| plan)) {
            Ok(plan) => {
                errors.extend(plan.workloads.iter().filter_map(|it| scripts(it, &spec).err()));
                return if errors.is_empty() { Ok(plan) } else { Err(errors) };
            }
            Err(error) => error,
        };
        let before = spec.clone();
        let key = error.key.clone().unwrap_or_default();
        set_aside(&mut spec, &key);
        // A variable may seem unused only since its workload was set aside.
        if errors.is_empty() || !key.contains(".variables") {
            errors.push(error);
        }
        if spec == before {
            break;
        }
    }
    Err(errors)
}

/// Planning the whole suite at each keystroke would be slow, and the suite has no errors to find.
/// Only with a fixed number of rounds does the time depend on it.
pub fn shorten_review(spec: &mut Spec) {
    if spec.measure.rounds.is_none() {
        spec.workloads = vec![workloads::using(STAND_IN)];
        spec.measure.budget.get_or_insert(Stop::REVIEW_BUDGET);
    }
}

fn set_aside(spec: &mut Spec, key: &str) {
    match key.split('.').collect::<Vec<_>>()[..] {
        ["workloads", index, ..] => {
            let name = Some(format!("stand-in-{index}"));
            let workload = index.parse().ok().and_then(|it: usize| spec.workloads.get_mut(it));
            if let Some(workload) = workload {
                *workload = WorkloadSpec { name, ..workloads::using(STAND_IN) };
            }
        }
        ["base"] | ["base", "release" | "git" | "ref" | "tarball" | "sha256"] => {
            let (base, git_ref) = (std::mem::take(&mut spec.base), Some("stand-in".into()));
            spec.base =
                BaseSpec { release: None, git: None, git_ref, tarball: None, sha256: None, ..base };
        }
        _ => {
            let mut json = serde_json::to_value(&*spec).expect("a spec has only string keys");
            remove(&mut json, key);
            *spec = serde_json::from_value(json).unwrap_or_else(|_| spec.clone());
            spec.measure.control |= spec.variants.is_empty();
        }
    }
}

/// The name of a variant or a setting may hold dots itself.
fn remove(table: &mut serde_json::Value, key: &str) {
    let Some(table) = table.as_object_mut() else { return };
    if table.shift_remove(key).is_none() {
        for (name, inner) in table {
            if let Some(rest) = key.strip_prefix(name.as_str()).and_then(|it| it.strip_prefix('.'))
            {
                remove(inner, rest);
            }
        }
    }
}

fn old_releases(spec: &Spec) -> Vec<Error> {
    let variants = spec.variants.iter().map(|(name, it)| (format!("variants.{name}"), &it.release));
    let refuse = |(key, release): (String, &Option<Value>)| {
        let release = release.as_ref()?.to_string();
        let major: u32 = release.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let message = match release.matches('.').count() {
            _ if major < OLDEST_RELEASE => {
                format!("PostgreSQL {release} is too old; give {OLDEST_RELEASE} or later")
            }
            2.. => format!("`{release}` is not a release; write it like 18, 18.1 or 19beta1"),
            _ => return None,
        };
        Some(Error::new(message).at_key(format!("{key}.release")))
    };
    [("base".to_owned(), &spec.base.release)]
        .into_iter()
        .chain(variants)
        .filter_map(refuse)
        .collect()
}

/// Parses what clients run, as an agent does before it builds.
fn scripts(workload: &Workload, spec: &Spec) -> Result<(), Error> {
    let mut names = BTreeSet::new();
    for work in workload.cells().iter().filter_map(|axes| workload.work(axes).ok()) {
        names.extend(work.timed.weighted().into_iter().map(|(name, _)| name.clone()));
        names.extend(work.background.into_iter().map(|group| group.script));
    }
    for (name, file) in workload.files.iter().filter(|(name, _)| names.contains(*name)) {
        if let Err(ScriptError::Invalid { line, message, .. }) = Script::parse(name, &file.text()) {
            let index = spec.workloads.iter().position(|it| {
                [&workload.name, name].iter().any(|own| *own == workloads::name(it))
            });
            let key = index.map_or("workloads".into(), |it| format!("workloads.{it}.script"));
            return Err(Error::new(message).in_file(name).at_line(line).at_key(key));
        }
    }
    Ok(())
}
