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
    /// The cells that are measured, as indexes into the plan's.
    pub chosen: BTreeSet<usize>,
    /// This counts against the budget.
    pub seconds: f64,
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
