//! What a run of two commits found, small enough to keep for years.

use patchbench_model::words::shortened;
use patchbench_model::{Cell, Outcome, Percent, RunId, RunResult, Status};
use patchbench_report::{Options, Report, Verdict, WarningKind, verdict_label};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

const FAILURE_CHARS: usize = 300;

/// One metric of one cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub cell: Cell,
    pub metric: String,
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.cell, self.metric)
    }
}

/// One series on the later commit, against the earlier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub series: Series,
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
    pub rounds: usize,
    /// The standard deviation of one round's ratio, as a logarithm.
    pub noise: f64,
    /// The report's word for it, such as `slower`.
    pub verdict: String,
    /// The verdict is `faster` or `slower`, or its like for a metric that is no speed.
    pub differs: bool,
}

impl Change {
    /// Logarithms add up along a history.
    pub fn effect(&self) -> f64 {
        self.ratio.ln()
    }

    /// Whether it is both clear and large enough to look for its cause.
    pub fn is_step(&self, margin: Percent) -> bool {
        self.differs && (self.ratio - 1.0).abs() > margin.fraction()
    }

    /// The smallest effect that its interval allows, without a sign.
    pub fn least_effect(&self) -> f64 {
        self.low.ln().max(-self.high.ln()).max(0.0)
    }

    pub fn percent(&self) -> String {
        format!("{:+.1}%", (self.ratio - 1.0) * 100.0)
    }

    /// It is rounded outwards, so as never to claim more.
    pub fn interval(&self) -> String {
        let [low, high] = [(self.low * 1000.0).floor(), (self.high * 1000.0).ceil()];
        format!("{:+.1}% to {:+.1}%", low / 10.0 - 100.0, high / 10.0 - 100.0)
    }
}

/// Such as `tps -10.2% (-12.0% to -8.4%)`.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.series.metric, self.percent(), self.interval())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub run: RunId,
    /// A series that failed or has no interval is left out.
    pub changes: Vec<Change>,
    /// Why some series are missing. It is always set if all are.
    pub failure: Option<String>,
    /// The kinds of its report's warnings, such as `other-load`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Comparison {
    pub fn failed(run: RunId, cause: &str) -> Self {
        let failure = Some(shortened(cause, FAILURE_CHARS));
        Self { run, changes: Vec::new(), failure, warnings: Vec::new() }
    }

    /// Only a run that reached its end gives numbers.
    pub fn of(result: &RunResult) -> Self {
        let failed = |cause: &str| Self::failed(result.id.clone(), cause);
        let report = match (&result.status, Report::new(result, &Options::default())) {
            (Status::Failed(failure), _) => return failed(&failure.cause),
            (Status::Unfinished | Status::Interrupted, _) => return failed("its run was stopped"),
            (Status::Done, Err(error)) => return failed(&error.to_string()),
            (Status::Done, Ok(report)) => report,
        };
        let (mut changes, mut failure) = (Vec::new(), None);
        for table in &report.tables {
            for cell in &table.cells {
                let Some(it) = cell.variants.first() else { continue };
                let series = Series {
                    cell: result.design.cells[cell.cell].clone(),
                    metric: table.metric.clone(),
                };
                let numbers = it.ratio.zip(it.low.zip(it.high));
                let Some((ratio, (low, high))) = numbers.filter(|_| it.verdict != Verdict::Failed)
                else {
                    failure.get_or_insert(format!(
                        "{series} has no interval, for too few rounds or samples of zero"
                    ));
                    continue;
                };
                let verdict = match it.is_noise() {
                    true => it.outcome(),
                    false => verdict_label([table], it.verdict),
                };
                changes.push(Change {
                    noise: noise(result, cell.cell, &series.metric),
                    series,
                    ratio,
                    low,
                    high,
                    rounds: it.measurement.rounds,
                    verdict,
                    differs: matches!(it.verdict, Verdict::Faster | Verdict::Slower) && !it.control,
                });
            }
        }
        let failure = report.failures.first().map(|it| it.cause.clone()).or(failure);
        let failure = failure.or_else(|| changes.is_empty().then(|| report.summary.clone()));
        let failure = failure.map(|it| shortened(it.lines().next().unwrap_or(""), FAILURE_CHARS));
        // Most commits have nothing to do with a given workload, and that is no fault.
        let kinds = report.warnings.iter().map(|warning| warning.kind).filter(|kind| {
            !matches!(kind, WarningKind::PatchNotReached | WarningKind::PatchNotBuilt)
        });
        let warnings = BTreeSet::from_iter(kinds.map(|kind| kind.to_string()));
        Self { run: result.id.clone(), changes, failure, warnings: Vec::from_iter(warnings) }
    }

    pub fn change(&self, series: &Series) -> Option<&Change> {
        self.changes.iter().find(|change| change.series == *series)
    }

    /// Those that differ, the most certain first.
    pub fn differences(&self) -> Vec<&Change> {
        let mut found = Vec::from_iter(self.changes.iter().filter(|change| change.differs));
        found.sort_by(|this, that| that.least_effect().total_cmp(&this.least_effect()));
        found
    }
}

fn noise(result: &RunResult, cell: usize, metric: &str) -> f64 {
    let mut rounds: BTreeMap<u32, [Option<f64>; 2]> = BTreeMap::new();
    for trial in result.trials.iter().filter(|it| it.cell == cell && it.variant < 2) {
        if let Outcome::Samples(samples) = &trial.outcome {
            rounds.entry(trial.round).or_default()[trial.variant] = samples.get(metric).copied();
        }
    }
    let logs = rounds.into_values().filter_map(|[from, to]| Some((to? / from?).ln()));
    let logs = Vec::from_iter(logs.filter(|log| log.is_finite()));
    let mean = logs.iter().sum::<f64>() / logs.len() as f64;
    let squares: f64 = logs.iter().map(|log| (log - mean).powi(2)).sum();
    (squares / (logs.len().max(2) - 1) as f64).sqrt()
}
