//! A spec as the TOML that a person would write.

use super::repair::quoted;
use super::values::{TEXT_PREFIX, listed};
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::{Spec, Value};
use serde::Serialize;
use serde_json::{Map, Value as Json};

/// Only what is set is written, and `parse` reads it back as the same spec.
pub fn to_toml(spec: &Spec) -> String {
    let top = Spec { title: spec.title.clone(), thread: spec.thread.clone(), ..Spec::default() };
    let optional = |header, lines: String| (!lines.is_empty()).then(|| format!("{header}{lines}"));
    let mut tables = Vec::from_iter(optional("", lines(&top)));
    tables.extend(optional("[base]\n", lines(&spec.base)));
    for (name, variant) in &spec.variants {
        tables.push(format!("[variants.{}]\n{}", key(name), lines(variant)));
    }
    for workload in &spec.workloads {
        tables.push(format!("[[workloads]]\n{}", lines(&with_text_marked(workload))));
    }
    tables.extend(optional("[measure]\n", lines(&spec.measure)));
    tables.extend(optional("[evidence]\n", lines(&spec.evidence)));
    tables.extend(optional("[queue]\n", lines(&spec.queue)));
    tables.join("\n")
}

/// Marks each text among the axes' values that would be read back as something else.
fn with_text_marked(workload: &WorkloadSpec) -> WorkloadSpec {
    let mut workload = workload.clone();
    let lists = workload
        .axes
        .values_mut()
        .chain(workload.exclude.iter_mut().flat_map(|it| it.values_mut()));
    for value in lists.flat_map(|list| &mut list.0) {
        if let Value::Text(text) = &*value
            && listed(text) != *value
        {
            *value = Value::Text(format!("{TEXT_PREFIX}{text}"));
        }
    }
    workload
}

fn keys(table: &impl Serialize) -> Map<String, Json> {
    match serde_json::to_value(table) {
        Ok(Json::Object(keys)) => keys,
        _ => unreachable!("the spec's tables are structs with text keys"),
    }
}

/// The keys of a table that differ from their defaults.
pub fn set_keys<T: Default + Serialize>(table: &T) -> Map<String, Json> {
    let (mut keys, defaults) = (keys(table), keys(&T::default()));
    keys.retain(|name, value| defaults.get(name) != Some(value));
    keys
}

fn lines<T: Default + Serialize>(table: &T) -> String {
    set_keys(table).iter().map(|entry| assignment(entry) + "\n").collect()
}

fn assignment((name, value): (&String, &Json)) -> String {
    format!("{} = {}", key(name), inline(value))
}

fn key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_bare && !name.is_empty() { name.to_owned() } else { quoted(name) }
}

fn inline(value: &Json) -> String {
    match value {
        Json::String(text) => quoted(text),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Json::Object(entries) => {
            let set = entries.iter().filter(|(_, value)| !value.is_null());
            format!("{{ {} }}", set.map(assignment).collect::<Vec<_>>().join(", "))
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => value.to_string(),
    }
}
