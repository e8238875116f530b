//! How a hunt chose the few cells that it went on to measure. No sample of this enters a verdict.

use crate::design::Design;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Screening {
    /// How many cells the plan has.
    pub cells: usize,
    /// For how many of them the changed lines were counted.
    pub counted: usize,
    /// How many of those ran a changed line.
    pub reaching: usize,
    /// How many cells got cheap trials, and nothing more.
    pub only_screened: usize,
    /// How many cells the budget left without the count or the trial that they were due.
    pub skipped: usize,
    /// The workloads that were left out because they fail on the base.
    pub unrunnable: BTreeSet<String>,
    /// By variant, the changed functions that some counted cell ran, as indexes into its changed code.
    pub functions: BTreeMap<usize, BTreeSet<usize>>,
    /// For each of those, the most executions a second that one of its changed lines had in any cell.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rates: BTreeMap<usize, BTreeMap<usize, u64>>,
    /// By variant, where to start on a workload for the changed functions that no cell ran.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub regression_tests: BTreeMap<usize, RegressionTests>,
    /// The cells that are measured, as indexes into the plan's.
    pub chosen: BTreeSet<usize>,
    /// This counts against the budget.
    pub seconds: f64,
}

/// Which of PostgreSQL's regression tests run some changed functions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RegressionTests {
    /// How many of the schedule's tests were not run, as when the time was up.
    pub untried: usize,
    /// By the function's index, the few tests that run its changed lines most often.
    pub by_function: BTreeMap<usize, Vec<String>>,
}

impl Screening {
    /// Leaves only the chosen cells and their workloads, in the order that they had.
    pub(crate) fn narrow(&self, design: &mut Design) {
        let cells = std::mem::take(&mut design.cells).into_iter().enumerate();
        design.cells =
            cells.filter(|(index, _)| self.chosen.contains(index)).map(|(_, cell)| cell).collect();
        design
            .workloads
            .retain(|workload| design.cells.iter().any(|cell| cell.workload == workload.name));
    }
}
