//! Checks of a workload's further nodes, and of the keys that name one.

use super::workload::no_unknown_axis;
use super::{at_most, ensure, words};
use crate::{Error, suggest};
use patchbench_model::limits;
use patchbench_model::options::{CellOptions, PRIMARY};
use patchbench_model::spec::{Role, WorkloadSpec};

pub fn written(spec: &WorkloadSpec) -> Result<(), Error> {
    at_most(spec.nodes.len(), limits::NODES, "nodes", "nodes")?;
    for (name, node) in &spec.nodes {
        let key = format!("nodes.{name}");
        words::identifier(&key, name, "")?;
        ensure(
            name != PRIMARY,
            &key,
            || "the primary is always there, and takes the workload's own keys; name this node otherwise",
        )?;
        words::settings(&node.settings).map_err(|error| error.under(&key))?;
        ensure(
            node.role != Some(Role::Standby) || node.setup.is_empty(),
            &format!("{key}.setup"),
            || "a standby is a copy of the primary; move these scripts to the workload's `setup`",
        )?;
    }
    Ok(())
}

pub fn cell(spec: &WorkloadSpec, options: &CellOptions) -> Result<(), Error> {
    for node in &options.nodes {
        for (name, value) in &node.settings {
            no_unknown_axis(spec, &format!("nodes.{}.settings.{name}", node.name), value)?;
        }
    }
    let role_of = |key: &str, name: &String| {
        let node = options.nodes.iter().find(|node| node.name == *name);
        node.map(|node| node.role).ok_or_else(|| {
            let unknown = suggest::unknown("node", name, spec.nodes.keys().map(String::as_str));
            let fix = format!("; add nodes = {{ {name} = {{ role = \"standby\" }} }}");
            Error::new(unknown + if spec.nodes.is_empty() { &fix } else { "" }).at_key(key)
        })
    };
    options.clients_on.as_ref().map(|name| role_of("clients_on", name)).transpose()?;
    let Some(name) = &options.wait_for else { return Ok(()) };
    ensure(name != PRIMARY && role_of("wait_for", name)? != Role::Plain, "wait_for", || {
        format!(
            "`{name}` follows no other node, so it has nothing to catch up with; name a standby or a subscriber"
        )
    })?;
    ensure(options.clients_on.as_ref() != Some(name), "wait_for", || {
        format!(
            "clients on `{name}` write nothing for it to catch up with; remove `clients_on` or `wait_for`"
        )
    })
}
