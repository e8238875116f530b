//! What reports know about particular metrics. A user's own metric may have one of these names,
//! so the unit must match too.

use crate::options::Verdict;
use crate::table::NOISE;
use crate::view::{Entry, Table};
use patchbench_model::metrics::{self, USAGE};
use patchbench_model::{Metric, Outcome, RunResult};
use std::collections::HashSet;

/// What stands for the verdict of a control that differs.
pub(crate) const NOISE_WORD: &str = "noise";

/// Whether it is an amount of something that is used up or lost. Such an amount is no speed, and
/// may be zero.
pub(crate) fn is_amount(name: &str, unit: &str) -> bool {
    let others = [(metrics::LATE, "%"), (metrics::PLANNER_MEMORY, "kB")];
    USAGE.contains(&(name, unit)) || others.contains(&(name, unit))
}

/// Whether a sample can be compared.
pub(crate) fn is_usable(metric: &Metric, value: f64) -> bool {
    (1e-100..=1e100).contains(&value) || (value == 0.0 && is_amount(&metric.name, &metric.unit))
}

/// Whether whole numbers in its samples were counted, and not rounded.
pub(crate) fn is_exact(metric: &Metric) -> bool {
    metric.name == metrics::WAL && is_amount(&metric.name, &metric.unit)
}

/// Why trials can succeed without this metric, and what to do about it.
pub(crate) fn why_missing(metric: &str) -> Option<(&'static str, &'static str)> {
    match metric {
        metrics::INSTRUCTIONS => Some((
            "which needs the processor's counters",
            "Many virtual machines have none, and kernel.perf_event_paranoid above 2 forbids them. Use another host, or the metric cpu.",
        )),
        metrics::PLANNER_MEMORY => Some((
            "which EXPLAIN reports from PostgreSQL 17 on",
            "Use 17 or later, or the metric memory.",
        )),
        metrics::CPU | metrics::MEMORY | metrics::WAL | metrics::LATENCY_P99_9 => Some((
            "which this agent could not read",
            "Upgrade the agent if it is old; 'agent doctor' checks its host.",
        )),
        _ => None,
    }
}

/// The secondary metrics, with their workloads, that no trial yielded although some succeeded.
pub(crate) fn never_yielded(result: &RunResult) -> HashSet<(&str, &str)> {
    let design = &result.design;
    let (mut measured, mut yielded) = (HashSet::new(), HashSet::new());
    for trial in &result.trials {
        if let Outcome::Samples(samples) = &trial.outcome {
            let workload = design.cells[trial.cell].workload.as_str();
            measured.insert(workload);
            yielded.extend(samples.keys().map(|name| (workload, name.as_str())));
        }
    }
    let workloads = design.workloads.iter().filter(|it| measured.contains(it.name.as_str()));
    let secondary = workloads.flat_map(|workload| {
        let metrics = workload.metrics.iter().filter(|metric| !metric.primary);
        metrics.map(|metric| (workload.name.as_str(), metric.name.as_str()))
    });
    secondary.filter(|it| !yielded.contains(it)).collect()
}

fn word_for_amount(verdict: Verdict) -> Option<&'static str> {
    match verdict {
        Verdict::Faster => Some("better"),
        Verdict::Slower => Some("worse"),
        _ => None,
    }
}

/// What a key to these tables calls a verdict: `slower`, `worse`, or `slower or worse`.
pub fn verdict_label<'a>(tables: impl IntoIterator<Item = &'a Table>, verdict: Verdict) -> String {
    let kinds: HashSet<bool> = tables.into_iter().map(Table::is_of_amount).collect();
    match word_for_amount(verdict).filter(|_| kinds.contains(&true)) {
        Some(word) if kinds.contains(&false) => format!("{verdict} or {word}"),
        Some(word) => word.into(),
        None => verdict.to_string(),
    }
}

impl Table {
    pub(crate) fn is_of_amount(&self) -> bool {
        is_amount(&self.metric, &self.unit)
    }
}

impl Entry {
    /// Whether it is that of a control which came out faster or slower.
    pub fn is_noise(&self) -> bool {
        self.mark == Some(NOISE)
    }

    /// Its interval, if all are asked for or it has no verdict: an unclear ratio alone misleads.
    pub fn shown_interval(&self, all: bool) -> Option<&String> {
        self.interval.as_ref().filter(|_| all || self.verdict == Some(Verdict::Unclear))
    }

    /// Its verdict in the word that fits its metric: more memory is `worse`, not `slower`.
    pub fn verdict_word(&self) -> Option<String> {
        let verdict = self.verdict?;
        if self.is_noise() {
            return Some(NOISE_WORD.into());
        }
        let word = word_for_amount(verdict).filter(|_| self.is_of_amount);
        Some(word.map_or_else(|| verdict.to_string(), str::to_owned))
    }
}
