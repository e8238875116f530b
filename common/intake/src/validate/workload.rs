//! Checks of one workload. Keys in errors are relative to it.

use super::{at_most, ensure, kinds, metrics, nodes, span, variables, words};
use crate::{Error, file_names, path, suggest};
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::workload::CellWork;
use patchbench_model::{Axes, Span, Variant, Workload, limits};
use std::collections::BTreeSet;

/// Counts without expanding, and so before any `exclude`.
pub fn check_cell_count<'a>(workloads: impl Iterator<Item = &'a Workload>) -> Result<(), Error> {
    let mut total = 0_usize;
    for (index, workload) in workloads.enumerate() {
        let lengths = workload.spec.axes.values().map(|values| values.len().max(1));
        total = total.saturating_add(lengths.fold(1, usize::saturating_mul));
        ensure(total <= limits::CELLS, &format!("workloads.{index}.axes"), || {
            format!("the axes give more than the limit of {} cells; use fewer", limits::CELLS)
        })?;
    }
    Ok(())
}

/// All that can be checked before the files are read. The count of cells must be checked first.
pub fn workload_spec(workload: &Workload, earlier: &[Workload]) -> Result<(), Error> {
    let spec = &workload.spec;
    words::name("name", &workload.name)?;
    ensure(earlier.iter().all(|other| other.name != workload.name), "name", || {
        format!("two workloads are named `{}`; give one another `name`", workload.name)
    })?;
    // Every cell fills these in anew.
    let keys = WorkloadSpec { axes: Default::default(), ..spec.clone() };
    let size = serde_json::to_vec(&keys).map_or(0, |json| json.len());
    ensure(size <= limits::WORKLOAD_BYTES, "", || {
        format!("its keys are larger than the limit of {}", limits::size(limits::WORKLOAD_BYTES))
    })?;
    axes(spec)?;
    variables::of_workload(spec)?;
    kinds::keys(spec)?;
    metrics::own(spec)?;
    nodes::written(spec)?;
    words::settings(&spec.settings)?;
    spec.contrib.iter().try_for_each(|name| words::identifier("contrib", name, "-"))?;
    at_most(
        spec.script.iter().count() + spec.scripts.len(),
        limits::SCRIPTS,
        "scripts",
        "scripts",
    )?;
    span("reset_every", spec.reset_every)?;
    span("warmup", spec.warmup.filter(|warmup| !warmup.0.is_zero()))?;
    let cells = workload.cells();
    ensure(!cells.is_empty(), "exclude", || "`exclude` leaves none of these axes' cells")?;
    cells.iter().try_for_each(|axes| cell(workload, axes))?;
    metrics::primary(workload)
}

pub fn cell(workload: &Workload, axes: &Axes) -> Result<(), Error> {
    let spec = &workload.spec;
    let work = workload.work(axes).map_err(|why| Error::new(&why).at_key(blamed(spec, &why)))?;
    counts(spec, &work)?;
    let options = workload
        .options(axes)
        .map_err(|why| Error::new(&why).at_key(why.split('`').nth(1).unwrap_or_default()))?;
    kinds::cell(spec, &work, &options)?;
    nodes::cell(spec, &options)?;
    span("latency_limit", options.latency_limit.map(Span))?;
    if let Some(name) = &options.database {
        words::line("database", name, limits::NAME_CHARS)?;
        ensure(!name.trim().is_empty(), "database", || "`database` may not be empty")?;
        no_unknown_axis(&workload.spec, "database", name)?;
    }
    Ok(())
}

/// The key that an error of [`Workload::work`] speaks of.
fn blamed(spec: &WorkloadSpec, why: &str) -> String {
    match why.trim_start_matches('`').split(['`', ' ']).next().unwrap_or("") {
        axis if spec.axes.contains_key(axis) && axis != "a" => format!("axes.{axis}"),
        key @ ("clients" | "threads" | "protocol") => key.to_owned(),
        "scale" => "init".to_owned(),
        _ if why.contains("`sessions`") || why.contains("`background`") => "background".to_owned(),
        _ => String::new(),
    }
}

fn axes(spec: &WorkloadSpec) -> Result<(), Error> {
    at_most(spec.axes.len(), limits::AXES, "axes", "axes")?;
    for (axis, values) in &spec.axes {
        let key = format!("axes.{axis}");
        words::identifier(&key, axis, "")?;
        ensure(!values.is_empty(), &key, || format!("the axis `{axis}` has no values"))?;
        let mut seen = BTreeSet::new();
        for value in values.iter() {
            words::value(&key, value, limits::TITLE_CHARS)?;
            let text = value.to_string();
            ensure(!text.trim().is_empty(), &key, || {
                format!("the axis `{axis}` has an empty value")
            })?;
            let names_axis = text.contains('{')
                && spec
                    .axes
                    .keys()
                    .chain(spec.variables.keys())
                    .any(|other| text.contains(&format!("{{{other}}}")));
            ensure(!names_axis, &key, || format!("the value `{text}` may not name an axis"))?;
            ensure(seen.insert(text), &key, || format!("the axis `{axis}` has `{value}` twice"))?;
        }
    }
    for rule in &spec.exclude {
        for axis in rule.keys() {
            ensure(spec.axes.contains_key(axis), "exclude", || {
                suggest::unknown("axis", axis, spec.axes.keys().map(String::as_str))
            })?;
        }
    }
    Ok(())
}

fn counts(spec: &WorkloadSpec, work: &CellWork) -> Result<(), Error> {
    let key = if spec.axes.contains_key("clients") { "axes.clients" } else { "clients" };
    at_most(work.clients, limits::CLIENTS, key, "clients")?;
    at_most(work.threads.unwrap_or(1), limits::CLIENTS, "threads", "threads")?;
    at_most(work.connections(), limits::CONNECTIONS, "background", "connections")?;
    let weights = work.timed.weighted();
    ensure(
        weights.is_empty() || weights.iter().any(|(_, weight)| *weight > 0),
        "scripts",
        || "at least one script needs a weight above 0",
    )?;
    let mut settings = work.settings.iter();
    settings.try_for_each(|(name, value)| no_unknown_axis(spec, &format!("settings.{name}"), value))
}

/// Refuses a `{name}` that is left after a value was filled in.
pub fn no_unknown_axis(spec: &WorkloadSpec, key: &str, filled: &str) -> Result<(), Error> {
    let braced = filled.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
    match braced.filter(|(axis, _)| words::identifier("", axis, "").is_ok()) {
        Some((axis, _)) => {
            let message = suggest::unknown("axis", axis, spec.axes.keys().map(String::as_str));
            Err(Error::new(message).at_key(key))
        }
        None => Ok(()),
    }
}

pub fn workload_files(workload: &Workload, variants: &[Variant]) -> Result<(), Error> {
    super::check_file_count(workload.files.len())?;
    for name in workload.files.keys().chain(&workload.spec.extension) {
        ensure(path::is_inside(name), "", || {
            format!(
                "the file name `{}` must be relative and hold no `..`",
                crate::text::one_line(name)
            )
        })?;
    }
    if let Some(folder) = &workload.spec.extension {
        let makefile = workload.file(&format!("{folder}/Makefile"));
        makefile.map_err(|why| Error::new(why).at_key("extension"))?;
    }
    for name in file_names::all(workload, variants)?.iter().flat_map(|name| &name.files) {
        workload.file(name).map_err(Error::new)?;
    }
    let mut checked = BTreeSet::new();
    for axes in workload.cells() {
        let work = workload.work(&axes).map_err(Error::new)?;
        let timed = work.timed.weighted().into_iter().map(|(name, _)| name);
        for name in timed.chain(work.timed.replayed()) {
            if checked.insert(name.clone()) {
                let script = workload.file(name).map_err(Error::new)?.text();
                let is_code = |line: &str| !line.is_empty() && !line.starts_with("--");
                ensure(
                    script.lines().map(str::trim).any(is_code),
                    kinds::key(&workload.spec),
                    || format!("there is nothing to measure in {name}: it is empty"),
                )?;
            }
        }
    }
    Ok(())
}
