//! The form's workloads: a row for each that can be ticked, and one script that can be pasted.

use super::draft::{Draft, Written};
use super::fields;
use super::names::{AXES, NAME, PASTED, PASTED_NAME, PROTOCOL, RESET, SCRIPT, SETUP};
use indexmap::IndexMap;
use patchbench_intake::spec::axis_values;
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::value::List;
use patchbench_model::{Blob, Value, builtin, suite};

type AxisLists = IndexMap<String, List<Value>>;

/// A workload as the form shows it, with what it takes from its built-in.
#[non_exhaustive]
pub struct WorkloadRow {
    pub field: String,
    pub name: String,
    pub description: String,
    pub axes: AxisLists,
}

impl WorkloadRow {
    pub(crate) fn of(index: usize, own: &WorkloadSpec) -> Self {
        let mut inherited = inherited(own);
        inherited.axes.extend(own.axes.clone());
        let name = own.name.as_ref().or(own.builtin.as_ref()).or(own.script.as_ref());
        Self {
            field: format!("workloads.{index}"),
            name: name.map_or("your own", |name| name).to_owned(),
            description: own.description.clone().or(inherited.description).unwrap_or_default(),
            axes: inherited.axes,
        }
    }

    pub fn axis_field(&self, axis: &str) -> String {
        format!("{}.axes.{axis}", self.field)
    }
}

fn inherited(own: &WorkloadSpec) -> WorkloadSpec {
    let used = own.builtin.as_deref().unwrap_or_default();
    let description = suite::description(used).map(str::to_owned);
    builtin::get(used).map_or(WorkloadSpec { description, ..Default::default() }, |it| it.spec)
}

fn list(values: &[Value]) -> String {
    let item = |value: &Value| match value {
        Value::Text(text) if axis_values(text).ok() != Some(vec![value.clone()]) => {
            format!("\"{text}\"")
        }
        _ => value.to_string(),
    };
    values.iter().map(item).collect::<Vec<_>>().join(", ")
}

/// Ticks `chosen`, and offers the other built-ins after them.
pub fn fill(draft: &mut Draft, mut chosen: Vec<WorkloadSpec>) {
    if let Some(index) = chosen.iter().position(|workload| paste(draft, workload).is_some()) {
        chosen.remove(index);
    }
    let ticked = chosen.len();
    for name in builtin::names().into_iter().chain([suite::AUTO, suite::ALL]) {
        if !chosen.iter().any(|workload| workload.builtin.as_deref() == Some(name)) {
            chosen.push(WorkloadSpec { builtin: Some(name.into()), ..WorkloadSpec::default() });
        }
    }
    for (index, workload) in chosen.iter().enumerate() {
        let row = WorkloadRow::of(index, workload);
        draft.fields.extend(row.axes.iter().map(|(axis, it)| (row.axis_field(axis), list(it))));
        draft.fields.extend((index < ticked).then(|| (row.field, "true".into())));
    }
    draft.carried.workloads = chosen;
}

/// Moves a workload into the fields for a pasted script, if they can hold all of it.
fn paste(draft: &mut Draft, workload: &WorkloadSpec) -> Option<()> {
    let WorkloadSpec { name, script, setup, reset, protocol, axes, .. } = workload.clone();
    let plain = WorkloadSpec { name, script, setup, reset, protocol, axes, ..Default::default() };
    let has_placeholder = plain.protocol.as_ref().is_some_and(|it| it.contains('{'));
    if plain != *workload || has_placeholder {
        return None;
    }
    let text = |names: &[String]| match names {
        [] => Some(String::new()),
        [name] => String::from_utf8(draft.carried.files.get(name)?.0.clone()).ok(),
        _ => None,
    };
    let axes = plain.axes.iter().map(|(axis, values)| format!("{axis} = {}\n", list(values)));
    let pasted = [
        (SCRIPT, text(&[plain.script?])?),
        (SETUP, text(&plain.setup)?),
        (RESET, text(&plain.reset)?),
        (AXES, axes.collect()),
        (NAME, plain.name?),
        (PROTOCOL, plain.protocol.unwrap_or_default()),
    ];
    draft.fields.extend(pasted.map(|(field, text)| (field.to_owned(), text)));
    Some(())
}

pub fn write(draft: &Draft, written: &mut Written) {
    for (index, workload) in draft.carried.workloads.iter().enumerate() {
        let row = WorkloadRow::of(index, workload);
        if draft.typed(&row.field).is_empty() {
            continue;
        }
        let mut workload = workload.clone();
        for (axis, before) in &row.axes {
            let field = row.axis_field(axis);
            if draft.typed(&field) != list(before) {
                set_axis(&mut workload.axes, axis, draft.typed(&field), &field, written);
            }
        }
        add(written, workload, row.field);
    }
    if [SCRIPT, SETUP, RESET].iter().any(|field| !draft.typed(field).trim().is_empty()) {
        let workload = pasted(draft, written);
        add(written, workload, PASTED.into());
    }
}

fn add(written: &mut Written, workload: WorkloadSpec, field: String) {
    written.renamed.push((format!("workloads.{}", written.spec.workloads.len()), field));
    written.spec.workloads.push(workload);
}

fn set_axis(axes: &mut AxisLists, axis: &str, typed: &str, field: &str, written: &mut Written) {
    match axis_values(typed) {
        Ok(values) => drop(axes.insert(axis.to_owned(), List(values))),
        Err(error) => drop(written.problems.insert(field.to_owned(), error.message)),
    }
}

fn pasted(draft: &Draft, written: &mut Written) -> WorkloadSpec {
    let given = |field| Some(draft.typed(field)).filter(|text| !text.trim().is_empty());
    let mut file = |field: &str, text: Option<&str>| {
        let name = format!("{}.sql", field.replace('.', "/"));
        written.files.insert(name.clone(), Blob::from(text?));
        Some(name)
    };
    let mut workload = WorkloadSpec {
        name: Some(given(NAME).map_or(PASTED_NAME, str::trim).to_owned()),
        script: file(SCRIPT, given(SCRIPT)),
        setup: List(file(SETUP, given(SETUP)).into_iter().collect()),
        reset: List(file(RESET, given(RESET)).into_iter().collect()),
        protocol: given(PROTOCOL).map(str::to_owned),
        ..WorkloadSpec::default()
    };
    if workload.script.is_none() {
        written.problems.insert(SCRIPT.into(), "paste the script that is to be timed".into());
    }
    match fields::pairs(draft.typed(AXES)) {
        Ok(axes) => {
            for (axis, typed) in axes {
                set_axis(&mut workload.axes, axis, typed, AXES, written);
            }
        }
        Err(problem) => drop(written.problems.insert(AXES.into(), problem)),
    }
    workload
}
