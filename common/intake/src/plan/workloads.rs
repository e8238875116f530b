//! The spec's workloads, with built-ins merged in and the command line's choices applied.

use super::files::Collector;
use super::{Selection, lowercased, variables};
use crate::spec::set_keys;
use crate::{Error, Reader, suggest, validate};
use patchbench_model::spec::{InitSpec, WorkloadSpec};
use patchbench_model::value::List;
use patchbench_model::{Files, Spec, Value, Workload, builtin};
use serde_json::{Map, Value as Json};
use std::collections::BTreeSet;

/// The keys that say what is timed. Giving one replaces all of a built-in's.
const TIMED_KEYS: [&str; 4] = ["script", "scripts", "statement", "query"];

/// Returns them with the notes on their scripts.
pub fn workloads(
    spec: &Spec,
    reader: &dyn Reader,
    selection: &Selection,
) -> Result<(Vec<Workload>, Vec<String>), Error> {
    let mut drafts = Vec::new();
    for (key, written) in select(spec, &selection.workloads)? {
        let mut workload = merge(&written).map_err(|error| under(&key, error))?;
        for (name, value) in &spec.base.variables {
            workload.spec.variables.entry(name.clone()).or_insert_with(|| value.clone());
        }
        drafts.push((key, written, workload));
    }
    for (axis, values) in &selection.axes {
        for (_, _, workload) in &mut drafts {
            set_axis(&mut workload.spec, axis, values);
        }
    }
    validate::check_cell_count(drafts.iter().map(|(_, _, workload)| workload))?;
    let mut collector = Collector::new(reader);
    let mut workloads: Vec<Workload> = Vec::new();
    for (key, written, mut workload) in drafts {
        validate::workload_spec(&workload, &workloads)
            .and_then(|()| collector.collect(&mut workload, &written))
            .and_then(|()| add_axes_that_scripts_read(&mut workload, selection))
            .and_then(|()| check_axes_matter(&workload))
            .and_then(|()| validate::workload_files(&workload))
            .map_err(|error| under(&key, error))?;
        workloads.push(workload);
    }
    check_axes_were_taken(&workloads, selection)?;
    let mut seen = BTreeSet::new();
    collector.notes.retain(|note| seen.insert(note.clone()));
    Ok((workloads, collector.notes))
}

fn add_axes_that_scripts_read(workload: &mut Workload, selection: &Selection) -> Result<(), Error> {
    for (axis, values) in &selection.axes {
        if variables::is_read(workload, axis) {
            workload.spec.axes.insert(axis.clone(), List(values.clone()));
        }
    }
    validate::check_cell_count([&*workload].into_iter()).map_err(|error| error.at_key("axes"))
}

fn check_axes_were_taken(workloads: &[Workload], selection: &Selection) -> Result<(), Error> {
    let axes: BTreeSet<_> = workloads.iter().flat_map(|it| it.spec.axes.keys().cloned()).collect();
    let Some((axis, _)) = selection.axes.iter().find(|(axis, _)| !axes.contains(axis)) else {
        return Ok(());
    };
    let mut files = workloads.iter().flat_map(|workload| &workload.files);
    if let Some((name, _)) = files.find(|(_, file)| variables::is_mentioned(&file.text(), axis)) {
        return Err(Error::new(format!(
            "{name} sets :{axis} itself, so an axis would change nothing; remove that line"
        )));
    }
    let known: BTreeSet<_> = workloads.iter().flat_map(variables::undefined).chain(axes).collect();
    Err(Error::new(suggest::unknown("axis", axis, known.iter().map(String::as_str))))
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
        if !builtin::names().contains(&name.as_str()) {
            let own: Vec<_> = spec.workloads.iter().map(name_of).collect();
            let own =
                own.iter().map(String::as_str).filter(|name| !builtin::names().contains(name));
            return Err(Error::new(suggest::unknown(
                "workload",
                name,
                own.chain(builtin::names()),
            )));
        }
        selected.push((None, WorkloadSpec { builtin: Some(name.clone()), ..Default::default() }));
    }
    Ok(selected)
}

fn name_of(written: &WorkloadSpec) -> String {
    let files = written.script.iter().chain(written.scripts.iter());
    let file = files.chain(&written.statement).chain(&written.query).next();
    let stem = file.and_then(|file| file.rsplit('/').next()?.split(['.', '@']).next());
    let stem = stem.map(|stem| stem.replace(['{', '}'], "")).filter(|stem| !stem.is_empty());
    written.name.clone().or(written.builtin.clone()).or(stem).unwrap_or("workload".to_owned())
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
            let known = builtin::names().contains(&used.as_str());
            let builtin = known.then(|| builtin::get(used)).flatten().ok_or_else(|| {
                Error::new(suggest::unknown("built-in", used, builtin::names())).at_key("use")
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
    for (axis, value) in fixed_axes(&spec) {
        if spec.axes.contains_key(axis) && !written.axes.contains_key(axis) {
            set_axis(&mut spec, axis, &[value]);
        }
    }
    Ok(Workload { name, spec, files })
}

/// The keys that an axis of the same name can stand for, where they hold a constant.
fn fixed_axes(spec: &WorkloadSpec) -> Vec<(&'static str, Value)> {
    let keys = [
        ("clients", spec.clients.clone()),
        ("protocol", spec.protocol.clone().map(Value::Text)),
        ("scale", spec.init.as_ref().map(|init| init.scale.clone())),
        ("threads", spec.threads.clone()),
    ];
    let set = keys.into_iter().filter_map(|(axis, value)| Some((axis, value?)));
    set.filter(|(_, value)| !value.to_string().contains('{')).collect()
}

/// Does nothing unless the workload's keys have that axis or a use for it.
fn set_axis(spec: &mut WorkloadSpec, axis: &str, values: &[Value]) {
    let is_fixed = fixed_axes(spec).iter().any(|(fixed, _)| *fixed == axis);
    let takes_clients =
        (spec.script.is_some() || !spec.scripts.is_empty()) && (spec.clients.is_none() || is_fixed);
    let is_in_keys = || Json::Object(set_keys(spec)).to_string().contains(&format!("{{{axis}}}"));
    let takes_it = match axis {
        "clients" => takes_clients,
        "scale" if is_fixed => true,
        _ => spec.variables.contains_key(axis) || is_in_keys(),
    };
    if !(spec.axes.contains_key(axis) || takes_it) {
        return;
    }
    match axis {
        "clients" if is_fixed => spec.clients = None,
        "protocol" if is_fixed => spec.protocol = None,
        "scale" if is_fixed => spec.init = Some(InitSpec { scale: Value::Text("{scale}".into()) }),
        _ => {}
    }
    spec.variables.remove(axis);
    spec.axes.insert(axis.to_owned(), List(values.to_vec()));
}

/// Refuses an axis whose cells would be labelled with something that was never varied.
fn check_axes_matter(workload: &Workload) -> Result<(), Error> {
    let spec = &workload.spec;
    let keys = Json::Object(set_keys(spec)).to_string();
    let builtin = spec.builtin.as_deref().and_then(builtin::get);
    let undefined = variables::undefined(workload);
    for axis in spec.axes.keys() {
        let is_used = || {
            keys.contains(&format!("{{{axis}}}"))
                || workload.files.values().any(|file| variables::is_mentioned(&file.text(), axis))
        };
        let message = if fixed_axes(spec).iter().any(|(fixed, _)| fixed == axis) {
            format!("`{axis}` is both an axis and a constant; write \"{{{axis}}}\" as its value")
        } else if matches!(&**axis, "clients" | "protocol") || is_used() {
            continue;
        } else if let Some(builtin) = &builtin {
            if builtin.spec.axes.contains_key(axis) {
                continue;
            }
            suggest::unknown("axis", axis, builtin.spec.axes.keys().map(String::as_str))
        } else if let Some(meant) = suggest::nearest(
            axis,
            undefined.iter().map(String::as_str).chain(["clients", "protocol"]),
        ) {
            format!("nothing uses the axis `{axis}`; did you mean `{meant}`?")
        } else if axis == "threads" {
            "nothing uses the axis `threads`; add threads = \"{threads}\"".to_owned()
        } else {
            continue;
        };
        return Err(Error::new(message).at_key(format!("axes.{axis}")));
    }
    Ok(())
}
