//! A run's result, and the events that build it up.
//!
//! A result file is either one JSON object or, while its run is unfinished, a journal: that
//! object on the first line and one [`Event`] on each further line.

mod parsing;

use crate::design::{Design, Rule};
use crate::evidence::{Check, Evidence, Finding, FindingKind};
use crate::features::Features;
use crate::id::RunId;
use crate::limits;
use crate::plan::Plan;
use crate::provenance::{AppliedSettings, Provenance};
use crate::sample::{Failure, Outcome, Trial};
use crate::screening::Screening;
use crate::time_series::TimeSeries;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::{BTreeMap, HashSet};

/// The format of a result that uses any [`Features`]. Its readers look for features that they do
/// not know, so a new feature needs no new format.
pub const FORMAT: u32 = 2;
/// The format of a result that uses none, which the first release reads.
const FIRST_FORMAT: u32 = 1;
/// Every result file and journal starts so, followed by its format.
const OPENING: &str = "{\"patchbench_result\":";

/// Raises the format of a result file or journal that this release wrote, because features are
/// about to be added to it. Returns whether that changed anything.
pub fn raise_format(file: &mut [u8]) -> bool {
    let [first, latest] = [FIRST_FORMAT, FORMAT].map(|format| format!("{OPENING}{format},"));
    let is_first = file.starts_with(first.as_bytes());
    if is_first {
        file[..first.len()].copy_from_slice(latest.as_bytes());
    }
    is_first
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    /// The earliest that can hold its content.
    #[serde(rename = "patchbench_result")]
    pub format: u32,
    pub id: RunId,
    pub title: String,
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
    pub status: Status,
    /// Wall time spent in rounds, restarts and warm-up included.
    pub measuring_seconds: f64,
    /// The text of `bench.toml`, where there was one.
    pub spec: Option<String>,
    /// Only [`Event::LeftOut`] changes it. Absent for samples from a CSV.
    #[serde(default, deserialize_with = "read_stored_plan")]
    pub plan: Option<Plan>,
    /// Absent until the builds are ready.
    pub provenance: Option<Provenance>,
    pub design: Design,
    pub settings: Vec<AppliedSettings>,
    pub findings: Vec<Finding>,
    pub checks: Vec<Check>,
    pub evidence: Vec<Evidence>,
    pub trials: Vec<Trial>,
}

fn read_stored_plan<'de, D: Deserializer<'de>>(stored: D) -> Result<Option<Plan>, D::Error> {
    #[derive(Deserialize)]
    struct Stored(#[serde(deserialize_with = "Plan::read_stored")] Plan);
    Ok(Option::<Stored>::deserialize(stored)?.map(|stored| stored.0))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Still running, or killed.
    Unfinished,
    /// It ran to its end, though single trials may have failed.
    Done,
    Interrupted,
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Built {
        /// What reports call the base.
        base_name: String,
        provenance: Box<Provenance>,
    },
    Settings(AppliedSettings),
    Finding(Finding),
    Check(Check),
    Evidence(Box<Evidence>),
    /// It joins that variant's evidence on the cell, if [`RunResult::keeps_series`].
    Series {
        cell: usize,
        variant: usize,
        series: TimeSeries,
    },
    /// An old version of a patch does not apply, so the run goes on without its variants. This
    /// comes before all that counts variants.
    LeftOut {
        variants: Vec<String>,
    },
    /// A hunt has chosen its cells. Later events count cells among those alone.
    Screened(Box<Screening>),
    /// perf's sample counts by call stack, which join that variant's evidence on the cell.
    Profile {
        cell: usize,
        variant: usize,
        stacks: BTreeMap<String, u64>,
    },
    /// All variants' trials of one cell in one round, so that no cut leaves half a pair.
    Trials {
        trials: Vec<Trial>,
        measuring_seconds: f64,
    },
    Finished {
        status: Status,
        at: Timestamp,
    },
}

/// Where a run stands. Shown, never stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Progress {
    /// Such as `building v3` or `round 4`.
    pub step: String,
    pub cell: Option<String>,
    /// From 0 to 1, once measuring has begun.
    pub fraction: Option<f64>,
    pub seconds_left: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum ResultError {
    #[error("this is not a patchbench result file; `agent run` prints where it wrote one")]
    NotAResult,
    #[error(
        "this result has format {0} and this patchbench reads up to {FORMAT}; upgrade patchbench"
    )]
    Newer(u64),
    #[error("this result uses {0}, which this patchbench does not know; upgrade patchbench")]
    UnknownFeatures(Features),
    #[error("this result file is damaged: {0}")]
    Damaged(String),
}

impl RunResult {
    pub fn new(id: RunId, title: String, started: Timestamp, design: Design) -> Self {
        Self {
            format: FIRST_FORMAT,
            id,
            title,
            started,
            finished: None,
            status: Status::Unfinished,
            measuring_seconds: 0.0,
            spec: None,
            plan: None,
            provenance: None,
            design,
            settings: Vec::new(),
            findings: Vec::new(),
            checks: Vec::new(),
            evidence: Vec::new(),
            trials: Vec::new(),
        }
    }

    /// The result of a run that has yet to do anything.
    pub fn begin(id: RunId, started: Timestamp, spec: Option<String>, plan: Plan) -> Self {
        let empty = Self::new(id, plan.title.clone(), started, Design::from(&plan));
        let mut result = Self { spec, plan: Some(plan), ..empty };
        if !Features::in_result(&result.to_json()).is_empty() {
            result.format = FORMAT;
        }
        result
    }

    pub fn apply(&mut self, event: Event) {
        if self.format < FORMAT && !Features::of_event(&event).is_empty() {
            self.format = FORMAT;
        }
        match event {
            Event::Built { base_name, mut provenance } => {
                // A run that is resumed builds again.
                if let Some(base) = provenance.builds.first_mut() {
                    base.screening = self.screening().cloned();
                }
                if let Some(name) = self.design.variants.first_mut() {
                    *name = base_name;
                }
                self.provenance = Some(*provenance);
            }
            Event::Settings(settings) => self.settings.push(settings),
            Event::Finding(finding) => self.findings.push(finding),
            Event::Check(check) => self.checks.push(check),
            Event::Evidence(evidence) => self.evidence.push(*evidence),
            Event::Series { cell, variant, series } => self.add_series(cell, variant, series),
            Event::LeftOut { variants } => self.leave_out(&variants),
            Event::Screened(screening) => {
                screening.narrow(&mut self.design);
                self.measuring_seconds = screening.seconds;
                if let Some(base) = self.provenance.as_mut().and_then(|it| it.builds.first_mut()) {
                    base.screening = Some(*screening);
                }
            }
            Event::Profile { cell, variant, stacks } => {
                self.evidence_of(cell, variant).profile = stacks
            }
            Event::Trials { trials, measuring_seconds } => {
                let cell = trials.first().map(|trial| trial.cell);
                let is_own = |it: &&mut Evidence| Some(it.cell) == cell && it.rule.is_some();
                if let Some(own) = self.evidence.iter_mut().find(is_own) {
                    *own.measuring_seconds.get_or_insert(0.0) +=
                        measuring_seconds - self.measuring_seconds;
                }
                self.trials.extend(trials);
                self.measuring_seconds = measuring_seconds;
            }
            Event::Finished { status, at } => {
                self.status = status;
                self.finished = Some(at);
            }
        }
    }

    /// The rule that judges it, if it stops early.
    pub fn rule(&self) -> Rule {
        self.evidence.iter().find_map(|evidence| evidence.rule).unwrap_or_default()
    }

    /// How its cells were chosen from the plan's, once a hunt has done that.
    pub fn screening(&self) -> Option<&Screening> {
        self.provenance.as_ref()?.builds.first()?.screening.as_ref()
    }

    /// Whether there is room for another time series of this variant on this cell.
    pub fn keeps_series(&self, cell: usize, variant: usize) -> bool {
        let own = self.evidence.iter().find(|it| (it.cell, it.variant) == (cell, variant));
        own.is_none_or(|evidence| evidence.series.len() < limits::SERIES_TRIALS)
    }

    fn leave_out(&mut self, variants: &[String]) {
        // Whatever is recorded already names its variants by their places.
        let is_too_late = self.provenance.is_some() || !self.trials.is_empty();
        if is_too_late || self.design.variants.first().is_some_and(|base| variants.contains(base)) {
            return;
        }
        self.design.variants.retain(|name| !variants.contains(name));
        if let Some(plan) = &mut self.plan {
            plan.variants.retain(|variant| !variants.contains(&variant.name));
        }
        let kind = FindingKind::VersionLeftOut;
        self.findings.push(Finding {
            kind,
            cell: None,
            variant: None,
            detail: variants.join(", "),
        });
    }

    fn evidence_of(&mut self, cell: usize, variant: usize) -> &mut Evidence {
        let own = self.evidence.iter().position(|it| (it.cell, it.variant) == (cell, variant));
        let own = own.unwrap_or_else(|| {
            self.evidence.push(Evidence { cell, variant, ..Evidence::default() });
            self.evidence.len() - 1
        });
        &mut self.evidence[own]
    }

    fn add_series(&mut self, cell: usize, variant: usize, mut series: TimeSeries) {
        let kept = &mut self.evidence_of(cell, variant).series;
        // A resumed run repeats the round that was cut short.
        kept.retain(|earlier| earlier.round != series.round);
        series.points.truncate(limits::SERIES_POINTS);
        kept.push(series);
        kept.truncate(limits::SERIES_TRIALS);
    }

    /// Whether the run, a trial or a `make check` failed, or the run did not reach its end.
    pub fn has_failures(&self) -> bool {
        self.status != Status::Done
            || self.trials.iter().any(|trial| matches!(trial.outcome, Outcome::Failed(_)))
            || self.checks.iter().any(|check| !check.passed)
    }

    /// One line of JSON, with its newline.
    pub fn to_json(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("a result has only string keys");
        // Its fields are public, so features may have come in by another way than an event.
        if self.format < FORMAT && !Features::in_result(&bytes).is_empty() {
            raise_format(&mut bytes);
        }
        bytes.push(b'\n');
        bytes
    }

    /// Checks that every index points into the design and that no trial stands twice.
    pub fn validate(&self) -> Result<(), ResultError> {
        let design = &self.design;
        let require = |holds: bool, problem: &str| {
            holds.then_some(()).ok_or_else(|| ResultError::Damaged(problem.into()))
        };
        let variants = design.variants.len();
        require(variants > 0, "it has no variants")?;
        require(
            self.plan.as_ref().is_none_or(|plan| plan.variants.len() == variants)
                && self.provenance.as_ref().is_none_or(|known| known.builds.len() == variants),
            "its parts disagree about the variants",
        )?;
        require(
            design
                .cells
                .iter()
                .all(|cell| design.workloads.iter().any(|workload| workload.name == cell.workload)),
            "a cell belongs to no workload",
        )?;
        let mut references = (self.trials.iter().map(|it| (Some(it.cell), Some(it.variant))))
            .chain(self.evidence.iter().map(|it| (Some(it.cell), Some(it.variant))))
            .chain(self.settings.iter().map(|it| (Some(it.cell), Some(it.variant))))
            .chain(self.findings.iter().map(|it| (it.cell, it.variant)))
            .chain(self.checks.iter().map(|it| (None, Some(it.variant))));
        require(
            references.all(|(cell, variant)| {
                cell.is_none_or(|cell| cell < design.cells.len())
                    && variant.is_none_or(|variant| variant < variants)
            }),
            "it refers to a cell or variant that it does not have",
        )?;
        let mut seen = HashSet::new();
        require(
            self.trials.iter().all(|trial| seen.insert((trial.round, trial.cell, trial.variant))),
            "a trial stands twice",
        )
    }
}
