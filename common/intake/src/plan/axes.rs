//! The axes that the command line sets, and the checks that every axis changes something.

use super::{Selection, variables};
use crate::spec::set_keys;
use crate::{Error, suggest, validate};
use patchbench_model::spec::{InitSpec, WorkloadSpec};
use patchbench_model::value::List;
use patchbench_model::{Value, Workload, builtin};
use std::collections::BTreeSet;

/// The keys that an axis of the same name reaches only through `key = "{key}"`.
const KEYS_FOR_AXES: [&str; 6] =
    ["threads", "cache", "restore", "connect", "rate", "latency_limit"];

pub fn add_those_that_scripts_read(
    workload: &mut Workload,
    selection: &Selection,
) -> Result<(), Error> {
    for (axis, values) in &selection.axes {
        if variables::is_read(workload, axis) {
            workload.spec.axes.insert(axis.clone(), List(values.clone()));
        }
    }
    validate::check_cell_count([&*workload].into_iter()).map_err(|error| error.at_key("axes"))
}

pub fn check_all_were_taken(workloads: &[&Workload], selection: &Selection) -> Result<(), Error> {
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
    let known: BTreeSet<_> =
        workloads.iter().flat_map(|it| variables::undefined(it)).chain(axes).collect();
    Err(Error::new(suggest::unknown("axis", axis, known.iter().map(String::as_str))))
}

/// The keys that an axis of the same name can stand for, where they hold a constant.
pub fn fixed(spec: &WorkloadSpec) -> Vec<(&'static str, Value)> {
    let keys = [
        ("clients", spec.clients.clone()),
        ("protocol", spec.protocol.clone().map(Value::Text)),
        ("scale", spec.init.as_ref().map(|init| init.scale.clone())),
        ("threads", spec.threads.clone()),
        ("cache", spec.cache.clone().map(Value::Text)),
        ("restore", spec.restore.clone().map(Value::Text)),
        ("connect", spec.connect.clone()),
        ("rate", spec.rate.clone()),
        ("latency_limit", spec.latency_limit.clone().map(Value::Text)),
    ];
    let set = keys.into_iter().filter_map(|(axis, value)| Some((axis, value?)));
    set.filter(|(_, value)| !value.to_string().contains('{')).collect()
}

/// Does nothing unless the workload's keys have that axis or a use for it.
pub fn set(spec: &mut WorkloadSpec, axis: &str, values: &[Value]) {
    let is_fixed = fixed(spec).iter().any(|(fixed, _)| *fixed == axis);
    let takes_clients =
        (spec.script.is_some() || !spec.scripts.is_empty()) && (spec.clients.is_none() || is_fixed);
    let takes_it = match axis {
        "clients" if spec.command.is_none() => takes_clients,
        _ if is_fixed && !matches!(axis, "protocol" | "threads") => true,
        _ => spec.variables.contains_key(axis) || variables::is_in_keys(spec, axis),
    };
    if !(spec.axes.contains_key(axis) || takes_it) {
        return;
    }
    let placeholder = format!("{{{axis}}}");
    match axis {
        _ if !is_fixed => {}
        "clients" => spec.clients = None,
        "protocol" => spec.protocol = None,
        "scale" => spec.init = Some(InitSpec { scale: Value::Text(placeholder) }),
        "cache" => spec.cache = Some(placeholder),
        "restore" => spec.restore = Some(placeholder),
        "connect" => spec.connect = Some(Value::Text(placeholder)),
        "rate" => spec.rate = Some(Value::Text(placeholder)),
        "latency_limit" => spec.latency_limit = Some(placeholder),
        _ => {}
    }
    spec.variables.remove(axis);
    spec.axes.insert(axis.to_owned(), List(values.to_vec()));
}

/// Refuses an axis whose cells would be labelled with something that was never varied.
pub fn check_each_matters(workload: &Workload) -> Result<(), Error> {
    let spec = &workload.spec;
    let builtin = spec.builtin.as_deref().and_then(builtin::get);
    let undefined = variables::undefined(workload);
    let has_clients = ["script", "scripts", "statement", "query"];
    let has_clients = has_clients.iter().any(|key| set_keys(spec).contains_key(*key));
    for axis in spec.axes.keys() {
        let is_for_clients = matches!(&**axis, "clients" | "protocol");
        let is_inherited = builtin.as_ref().is_some_and(|it| it.spec.axes.contains_key(axis));
        let message = if fixed(spec).iter().any(|(fixed, _)| fixed == axis) {
            format!("`{axis}` is both an axis and a constant; write \"{{{axis}}}\" as its value")
        } else if (is_for_clients && has_clients)
            || is_inherited
            || variables::is_used(workload, axis)
        {
            continue;
        } else if is_for_clients {
            format!(
                "nothing uses the axis `{axis}`; a command takes it as {{{axis}}}, or remove it"
            )
        } else if KEYS_FOR_AXES.contains(&&**axis) {
            format!("nothing uses the axis `{axis}`; add {axis} = \"{{{axis}}}\"")
        } else if let Some(builtin) = &builtin {
            suggest::unknown("axis", axis, builtin.spec.axes.keys().map(String::as_str))
        } else if let Some(meant) = suggest::nearest(
            axis,
            undefined.iter().map(String::as_str).chain(["clients", "protocol"]),
        ) {
            format!("nothing uses the axis `{axis}`; did you mean `{meant}`?")
        } else {
            continue;
        };
        return Err(Error::new(message).at_key(format!("axes.{axis}")));
    }
    Ok(())
}
