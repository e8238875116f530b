//! The workloads that can be ticked: a spec's own, then the built-ins and the suite.

use crate::axes;
use crate::draft::{Draft, Written};
use crate::fields::Fields;
use crate::places::{self, Kind};
use indexmap::IndexMap;
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::value::List;
use patchbench_model::{Value, builtin, suite};

type AxisLists = IndexMap<String, List<Value>>;

/// A workload as the form shows it, with what it takes from its built-in.
#[non_exhaustive]
pub struct WorkloadRow {
    pub field: String,
    pub name: String,
    pub description: String,
    pub axes: AxisLists,
    pub group: Group,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Group {
    /// From a spec or an earlier run.
    Own,
    BuiltIn,
    /// It stands for the suite, or for a choice from it.
    Suite,
    /// One of the suite's areas.
    Area(&'static str),
}

impl WorkloadRow {
    fn of(number: usize, own: &WorkloadSpec, group: Group) -> Self {
        let mut inherited = inherited(own);
        inherited.axes.extend(own.axes.clone());
        Self {
            field: field(number),
            name: name(own).to_owned(),
            description: own.description.clone().or(inherited.description).unwrap_or_default(),
            axes: inherited.axes,
            group,
        }
    }

    pub fn axis_field(&self, axis: &str) -> String {
        format!("{}.axes.{axis}", self.field)
    }
}

fn field(number: usize) -> String {
    format!("workloads.{number}")
}

pub fn name(workload: &WorkloadSpec) -> &str {
    let WorkloadSpec { name, builtin, script, statement, query, command, .. } = workload;
    [name, builtin, script, statement, query, command]
        .into_iter()
        .flatten()
        .next()
        .map_or("your own", |it| it)
}

pub fn using(name: &str) -> WorkloadSpec {
    WorkloadSpec { builtin: Some(name.into()), ..WorkloadSpec::default() }
}

fn inherited(own: &WorkloadSpec) -> WorkloadSpec {
    let used = own.builtin.as_deref().unwrap_or_default();
    let description = suite::description(used).map(str::to_owned);
    builtin::get(used).map_or(WorkloadSpec { description, ..Default::default() }, |it| it.spec)
}

fn group(offered: &str) -> Group {
    let area = suite::areas().iter().find(|it| it.workloads.iter().any(|it| it.name == offered));
    match area {
        Some(area) => Group::Area(&area.name),
        None if suite::description(offered).is_some() => Group::Suite,
        None => Group::BuiltIn,
    }
}

impl Draft {
    /// In the order in which they run. A spec's workload takes the place of the one of its name.
    pub fn rows(&self) -> Vec<(WorkloadRow, WorkloadSpec)> {
        let own = &self.carried.workloads;
        let offered = self.carried.offered.iter().enumerate();
        let offered = offered.filter(|(_, offered)| own.values().all(|it| name(it) != *offered));
        let offered = offered.map(|(number, name)| (number, using(name), group(name)));
        let rows = own.iter().map(|(number, it)| (*number, it.clone(), Group::Own)).chain(offered);
        rows.map(|(number, it, group)| (WorkloadRow::of(number, &it, group), it)).collect()
    }

    pub fn offer_builtins(&mut self) {
        self.carried.offered = builtin::usable_names().into_iter().map(String::from).collect();
        self.rows().iter().for_each(|(row, _)| self.show_axes(row));
    }

    fn show_axes(&mut self, row: &WorkloadRow) {
        let lists = row.axes.iter().map(|(axis, it)| (row.axis_field(axis), axes::write(it)));
        self.fields.extend(lists);
    }

    /// Ticks them. One from before is unticked if it names one of their files, which may now differ.
    /// A plain review needs no tick.
    pub fn add_workloads(&mut self, new: Vec<WorkloadSpec>) {
        let is_unchosen = !self.has_pasted() && !self.rows().iter().any(|it| self.is_ticked(&it.0));
        if is_unchosen && new == [using(suite::AUTO)] {
            return;
        }
        let own = &mut self.carried.workloads;
        let first = own.keys().last().map_or(self.carried.offered.len(), |it| it.saturating_add(1));
        own.retain(|_, old| new.iter().all(|new| name(new) != name(old)));
        let taken = Vec::from_iter(new.iter().flat_map(places::of_workload));
        for (number, old) in own {
            if places::of_workload(old)
                .iter()
                .any(|it| it.kind != Kind::Mention && taken.contains(it))
            {
                self.fields.remove(&field(*number));
            }
        }
        for (number, workload) in (first..usize::MAX).zip(new) {
            self.show_axes(&WorkloadRow::of(number, &workload, Group::Own));
            self.fields.insert(field(number), "true".into());
            self.carried.workloads.insert(number, workload);
        }
    }

    pub fn is_ticked(&self, row: &WorkloadRow) -> bool {
        !self.typed(&row.field).is_empty()
    }

    /// The workload with the values that were typed for its axes.
    pub fn with_axes(
        &self,
        row: &WorkloadRow,
        mut workload: WorkloadSpec,
        problems: &mut Fields,
    ) -> WorkloadSpec {
        let usual = inherited(&workload).axes;
        for (axis, before) in &row.axes {
            let (field, typed) = (row.axis_field(axis), self.typed(&row.axis_field(axis)));
            let is_edited = typed != axes::write(before);
            let values = if is_edited { axes::read(typed) } else { Ok(before.0.clone()) };
            let checked = values.and_then(|values| {
                usual
                    .get(axis)
                    .map_or(Ok(()), |it| axes::check_against(&values, it))
                    .map(|()| values)
            });
            match checked {
                Ok(values) if is_edited => drop(workload.axes.insert(axis.clone(), List(values))),
                Ok(_) => {}
                Err(problem) => drop(problems.insert(field, problem)),
            }
        }
        workload
    }

    pub fn write_workloads(&self, written: &mut Written) {
        for (row, workload) in self.rows().into_iter().filter(|(row, _)| self.is_ticked(row)) {
            let workload = self.with_axes(&row, workload, &mut written.problems);
            written.add_workload(workload, row.field);
        }
        self.write_pasted(written);
        written.is_review = written.spec.workloads.is_empty();
        if written.is_review {
            written.add_workload(using(suite::AUTO), "workloads".into());
        }
    }
}
