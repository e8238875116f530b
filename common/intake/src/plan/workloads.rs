//! The spec's workloads, with built-ins merged in and the command line's choices applied.

use super::files::Collector;
use super::{Selection, axes, command_files, file_patterns, lowercased, suite, variables};
use crate::spec::set_keys;
use crate::{Error, Reader, suggest, validate};
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::{Files, Spec, Variant, Workload, builtin};
use serde_json::{Map, Value as Json};
use std::collections::BTreeSet;

/// The keys that say what is timed. Giving one replaces all of a built-in's.
const TIMED_KEYS: [&str; 8] = [
    "script",
    "scripts",
    "statement",
    "query",
    "command",
    "recovery",
    "backlog",
    "autovacuum_pass",
];

/// Returns them with the notes on their scripts.
pub fn workloads(
    spec: &Spec,
    variants: &[Variant],
    reader: &dyn Reader,
    selection: &Selection,
) -> Result<(Vec<Workload>, Vec<String>), Error> {
    let mut drafts = Vec::new();
    for (key, mut written, is_of_group) in expand(select(spec, &selection.workloads)?)? {
        written.name = Some(name_of(&written));
        file_patterns::expand(&mut written, reader).map_err(|error| under(&key, error))?;
        let mut workload = merge(&written).map_err(|error| under(&key, error))?;
        for (name, value) in &spec.base.variables {
            workload.spec.variables.entry(name.clone()).or_insert_with(|| value.clone());
        }
        // The command line's axes are meant for the workloads that the user named.
        for (axis, values) in selection.axes.iter().filter(|_| !is_of_group) {
            axes::set(&mut workload.spec, axis, values);
        }
        drafts.push((key, written, workload, is_of_group));
    }
    validate::check_cell_count(drafts.iter().map(|(_, _, workload, _)| workload))?;
    let mut collector = Collector::new(reader);
    let mut workloads: Vec<Workload> = Vec::new();
    let (mut named, nothing) = (Vec::new(), Selection::default());
    for (key, mut written, mut workload, is_of_group) in drafts {
        let selection = if is_of_group { &nothing } else { selection };
        // Before the names of files are filled in, and again once the scripts have been read.
        variables::check_base_has_values(&workload, variants)?;
        validate::workload_spec(&workload, &workloads).map_err(|error| under(&key, error))?;
        validate::variants_variables(&workload, variants)?;
        written.files.0.extend(command_files::add(&mut workload, reader));
        collector
            .collect(&mut workload, &written, variants)
            .and_then(|()| axes::add_those_that_scripts_read(&mut workload, selection))
            .and_then(|()| axes::check_each_matters(&workload))
            .and_then(|()| validate::workload_files(&workload, variants))
            .map_err(|error| under(&key, error))?;
        variables::check_base_has_values(&workload, variants)?;
        named.extend((!is_of_group).then_some(workloads.len()));
        workloads.push(workload);
    }
    let named = Vec::from_iter(named.into_iter().map(|index| &workloads[index]));
    axes::check_all_were_taken(&named, selection)?;
    let mut seen = BTreeSet::new();
    collector.notes.retain(|note| seen.insert(note.clone()));
    Ok((workloads, collector.notes))
}

/// Whether `use = "auto"` is among what is asked for.
pub fn is_review(spec: &Spec, selection: &Selection) -> bool {
    let selected = select(spec, &selection.workloads).unwrap_or_default();
    selected.iter().any(|(_, written)| suite::is_auto(written))
}

/// Puts each group's workloads in its place, and tells which came from a group.
fn expand(
    selected: Vec<(Option<String>, WorkloadSpec)>,
) -> Result<Vec<(Option<String>, WorkloadSpec, bool)>, Error> {
    let own = selected.iter().filter(|(_, written)| !suite::is_group(written));
    let mut taken = Vec::from_iter(own.map(|(_, written)| name_of(written)));
    let mut expanded = Vec::new();
    for (key, written) in selected {
        if !suite::is_group(&written) {
            expanded.push((key, written, false));
            continue;
        }
        for entry in suite::expand(&written, &taken).map_err(|error| under(&key, error))? {
            taken.push(name_of(&entry));
            expanded.push((key.clone(), entry, true));
        }
    }
    Ok(expanded)
}

/// A workload that only the command line names has no key in the spec.
fn under(key: &Option<String>, error: Error) -> Error {
    match key {
        Some(key) => error.under(key),
        None => Error { key: None, ..error },
    }
}

fn select(spec: &Spec, names: &[String]) -> Result<Vec<(Option<String>, WorkloadSpec)>, Error> {
    validate::check_workload_count(spec.workloads.len())?;
    let has_name = |written: &WorkloadSpec, name: &String| name_of(written) == *name;
    let is_selected_by = |written: &WorkloadSpec, name: &String| {
        let is_named = spec.workloads.iter().any(|other| has_name(other, name));
        if is_named { has_name(written, name) } else { written.builtin.as_ref() == Some(name) }
    };
    let mut selected = Vec::new();
    for (index, written) in spec.workloads.iter().enumerate() {
        if names.is_empty() || names.iter().any(|name| is_selected_by(written, name)) {
            selected.push((Some(format!("workloads.{index}")), written.clone()));
        }
    }
    for name in names {
        if selected.iter().any(|(_, written)| is_selected_by(written, name)) {
            continue;
        }
        if !builtin::usable_names().contains(&name.as_str()) {
            let own: Vec<_> = spec.workloads.iter().map(name_of).collect();
            let own =
                own.iter().map(String::as_str).filter(|name| !builtin::names().contains(name));
            return Err(Error::new(unknown("workload", name, own)));
        }
        selected.push((None, WorkloadSpec { builtin: Some(name.clone()), ..Default::default() }));
    }
    Ok(selected)
}

/// The standing workloads are too many to list, so one is named only if it may be meant.
fn unknown<'a>(what: &str, name: &str, own: impl Iterator<Item = &'a str>) -> String {
    let standing = patchbench_model::suite::workloads().map(|workload| workload.name.as_str());
    let groups = [patchbench_model::suite::AUTO, patchbench_model::suite::ALL];
    let mut known = Vec::from_iter(own);
    known
        .extend(builtin::names().into_iter().chain(groups).chain(suggest::nearest(name, standing)));
    suggest::unknown(what, name, known)
}

pub fn name_of(written: &WorkloadSpec) -> String {
    let files = written.script.iter().chain(written.scripts.iter());
    let files = files.chain(&written.statement).chain(&written.query);
    let file = files.chain(written.recovery.iter()).chain(written.backlog.iter()).next();
    // A pattern of files is named for its folder, and a command for its program.
    let file = file.and_then(|file| file.rsplit('/').find(|it| !file_patterns::is_pattern(it)));
    let program = written.command.as_ref().and_then(|line| line.split_whitespace().next());
    let program = program.and_then(|program| program.rsplit('/').next());
    let stem = file.or(program).and_then(|file| file.split(['.', '@', '=']).next());
    let stem = stem.map(|stem| stem.replace(['{', '}'], "")).filter(|stem| !stem.is_empty());
    let fallback = if written.autovacuum_pass { "autovacuum" } else { "workload" };
    written.name.clone().or(written.builtin.clone()).or(stem).unwrap_or(fallback.to_owned())
}

pub fn from_keys(keys: Map<String, Json>) -> Result<WorkloadSpec, Error> {
    serde_json::from_value(Json::Object(keys)).map_err(|error| Error::new(error.to_string()))
}

/// Until its files are collected, the workload holds all of its built-in's.
fn merge(written: &WorkloadSpec) -> Result<Workload, Error> {
    let name = name_of(written);
    let (defaults, files) = match &written.builtin {
        None => (WorkloadSpec::default(), Files::new()),
        Some(used) => {
            let known = builtin::usable_names().contains(&used.as_str());
            let builtin = known.then(|| builtin::get(used)).flatten().ok_or_else(|| {
                Error::new(unknown("built-in", used, std::iter::empty())).at_key("use")
            })?;
            (builtin.spec, builtin.files)
        }
    };
    let (mut keys, own) = (set_keys(&defaults), set_keys(written));
    if TIMED_KEYS.iter().any(|key| own.contains_key(*key)) && !own.contains_key("query") {
        keys.remove("metrics");
    }
    if TIMED_KEYS.iter().any(|key| own.contains_key(*key)) {
        keys.retain(|key, _| !TIMED_KEYS.contains(&key.as_str()));
    }
    keys.extend(own);
    let mut spec = from_keys(keys)?;
    spec.name = Some(name.clone());
    spec.settings = defaults.settings.into_iter().chain(lowercased(&written.settings)).collect();
    spec.variables = defaults.variables.into_iter().chain(written.variables.clone()).collect();
    spec.axes = defaults.axes;
    spec.axes.extend(written.axes.clone());
    // `use = "copy"` with `clients = 4` narrows the built-in's axis.
    for (axis, value) in axes::fixed(&spec) {
        if spec.axes.contains_key(axis) && !written.axes.contains_key(axis) {
            axes::set(&mut spec, axis, &[value]);
        }
    }
    Ok(Workload { name, spec, files })
}
