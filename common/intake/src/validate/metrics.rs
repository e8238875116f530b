//! Checks of a workload's own metrics, and of those that it calls primary.

use super::{at_most, ensure, words};
use crate::{Error, suggest};
use patchbench_model::metrics::{INSTRUCTIONS, LATE, PLANNER_MEMORY, PLANNING, Planning};
use patchbench_model::spec::{MetricSpec, WorkloadSpec};
use patchbench_model::{Workload, limits};
use regex_lite::Regex;

pub fn own(spec: &WorkloadSpec) -> Result<(), Error> {
    ensure(
        spec.query.is_none() || !spec.metrics.is_empty(),
        "query",
        || "a `query` needs `metrics`, one for each of its columns, as in metrics = { ns = \"lower\" }",
    )?;
    at_most(spec.patterns.len(), limits::LIST_ITEMS, "patterns", "patterns")?;
    for (name, pattern) in &spec.patterns {
        let key = format!("patterns.{name}");
        words::pattern(&key, pattern)?;
        ensure(spec.metrics.contains_key(name), &key, || {
            format!(
                "nothing says which way `{name}` is better; add {name} = \"higher\" or \"lower\" to `metrics`"
            )
        })?;
        ensure(Regex::new(pattern).is_ok_and(|it| it.captures_len() == 2), &key, || {
            format!(
                "`{pattern}` needs exactly one group, around the number, as in 'tps = (\\S+)'; write any other as (?:...)"
            )
        })?;
    }
    for (name, metric) in &spec.metrics {
        let key = format!("metrics.{name}");
        words::line(&key, name, limits::NAME_CHARS)?;
        if let MetricSpec::WithUnit { unit, .. } = metric {
            words::line(&key, unit, limits::NAME_CHARS)?;
        }
        ensure(spec.command.is_none() || spec.patterns.contains_key(name), &key, || {
            format!(
                "nothing finds `{name}` in the command's output; add it to `patterns`, as in {name} = '{name}: (\\S+)'"
            )
        })?;
    }
    Ok(())
}

pub fn primary(workload: &Workload) -> Result<(), Error> {
    let (spec, known) = (&workload.spec, workload.metrics());
    for (index, name) in spec.primary.iter().enumerate() {
        ensure(!spec.primary[..index].contains(name), "primary", || {
            format!("`primary` names `{name}` twice")
        })?;
        ensure(known.iter().any(|metric| metric.name == *name), "primary", || match &**name {
            PLANNING | PLANNER_MEMORY => {
                format!("only a `statement` has the metric `{name}`; make it one")
            }
            LATE if workload.has_scripts() => {
                "the metric `late` needs a limit; add latency_limit = \"10ms\"".to_owned()
            }
            _ => {
                let known = known.iter().map(|metric| &*metric.name);
                let on_request = [INSTRUCTIONS, PLANNING, PLANNER_MEMORY].into_iter();
                let on_request = on_request.take(if spec.statement.is_some() { 3 } else { 1 });
                let on_request = on_request.filter(|it| !known.clone().any(|known| known == *it));
                suggest::unknown("metric", name, known.clone().chain(on_request))
            }
        })?;
    }
    ensure(
        workload.planning() != Planning::Alone || spec.wait_for.is_none(),
        "wait_for",
        || "a statement that is only planned writes nothing to wait for; add ms to `primary`",
    )
}
