//! The metrics that a workload has, and which of them are primary.

use crate::design::{Better, Metric};
use crate::spec::MetricSpec;
use crate::workload::Workload;

pub const TPS: &str = "tps";
pub const MILLISECONDS: &str = "ms";
pub const LATENCY_MEAN: &str = "latency";
pub const LATENCY_P50: &str = "p50";
pub const LATENCY_P99: &str = "p99";
pub const LATENCY_P99_9: &str = "p99.9";
/// The percentage of transactions that were skipped or ended after the latency limit.
pub const LATE: &str = "late";
/// In µs for each transaction or execution.
pub const CPU: &str = "cpu";
/// In kB.
pub const MEMORY: &str = "memory";
/// In bytes for each transaction or execution.
pub const WAL: &str = "wal";
/// For each transaction or execution. A workload has it only where `primary` names it.
pub const INSTRUCTIONS: &str = "instructions";
/// In ms.
pub const PLANNING: &str = "planning";
/// In kB.
pub const PLANNER_MEMORY: &str = "planner_memory";

/// What every kind of workload uses up, with the units.
pub const USAGE: [(&str, &str); 4] =
    [(CPU, "µs"), (MEMORY, "kB"), (WAL, "bytes"), (INSTRUCTIONS, "instructions")];

/// Whether a statement's planning is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Planning {
    #[default]
    Unmeasured,
    BesideExecution,
    /// The statement is never executed.
    Alone,
}

impl Workload {
    /// The primary ones come first.
    pub fn metrics(&self) -> Vec<Metric> {
        let spec = &self.spec;
        let metric = |name: &str, unit: &str, better| Metric {
            name: name.into(),
            unit: unit.into(),
            better,
            primary: false,
        };
        let own = spec.metrics.iter().map(|(name, spec)| match spec {
            MetricSpec::Direction(better) => metric(name, name, *better),
            MetricSpec::WithUnit { better, unit } => metric(name, unit, *better),
        });
        // Many hosts have no counters, and those that do multiplex them.
        let is_wanted =
            |name: &str| name != INSTRUCTIONS || spec.primary.iter().any(|it| it == name);
        let usage = USAGE.into_iter().filter(|(name, _)| is_wanted(name));
        let given = self.metrics_of_kind().into_iter().chain(usage);
        let given = given.filter(|(name, _)| !self.has_own_metric(name)).map(|(name, unit)| {
            metric(name, unit, if name == TPS { Better::Higher } else { Better::Lower })
        });
        let mut metrics: Vec<_> = own.chain(given).collect();
        let primary = self.primary_metrics();
        let place = |metric: &Metric| primary.iter().position(|name| *name == metric.name);
        metrics.iter_mut().for_each(|metric| metric.primary = place(metric).is_some());
        metrics.sort_by_key(|metric| place(metric).unwrap_or(usize::MAX));
        metrics
    }

    /// Whether the workload's query or command gives this metric, in place of any of ours.
    pub fn has_own_metric(&self, name: &str) -> bool {
        self.spec.metrics.contains_key(name)
    }

    pub fn planning(&self) -> Planning {
        let primary = &self.spec.primary;
        let count = primary.iter().filter(|name| [PLANNING, PLANNER_MEMORY].contains(&&***name));
        match count.count() {
            count if count == 0 || self.spec.statement.is_none() => Planning::Unmeasured,
            count if count == primary.len() => Planning::Alone,
            _ => Planning::BesideExecution,
        }
    }

    /// Whether clients repeat pgbench scripts.
    pub fn has_scripts(&self) -> bool {
        self.spec.script.is_some() || !self.spec.scripts.is_empty()
    }

    /// Names with their units.
    fn metrics_of_kind(&self) -> Vec<(&'static str, &'static str)> {
        if self.has_scripts() {
            let latencies = [LATENCY_MEAN, LATENCY_P50, LATENCY_P99, LATENCY_P99_9];
            let late = self.spec.latency_limit.as_ref().map(|_| (LATE, "%"));
            let latencies = latencies.map(|name| (name, "ms"));
            return [(TPS, "tps")].into_iter().chain(latencies).chain(late).collect();
        }
        let (time, planning) = ((MILLISECONDS, "ms"), [(PLANNING, "ms"), (PLANNER_MEMORY, "kB")]);
        match self.planning() {
            Planning::Unmeasured if self.spec.query.is_some() => Vec::new(),
            Planning::Unmeasured => vec![time],
            Planning::BesideExecution => [time].into_iter().chain(planning).collect(),
            Planning::Alone => planning.into(),
        }
    }

    fn primary_metrics(&self) -> Vec<&str> {
        let spec = &self.spec;
        if !spec.primary.is_empty() {
            spec.primary.iter().map(String::as_str).collect()
        } else if !spec.metrics.is_empty() {
            spec.metrics.keys().map(String::as_str).collect()
        } else if !self.has_scripts() {
            vec![MILLISECONDS]
        } else if spec.rate.is_some() {
            // The rate fixes the throughput.
            vec![LATENCY_MEAN, LATE]
        } else {
            vec![TPS]
        }
    }
}
