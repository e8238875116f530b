//! The shape of a run's data: what its trials refer to, and all that a report needs to read them.

use crate::plan::{Plan, Stop};
pub use crate::spec::Better;
use crate::value::{Axes, Percent};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// The base is the first.
    pub variants: Vec<String>,
    pub workloads: Vec<WorkloadDesign>,
    pub cells: Vec<Cell>,
    pub margin: Percent,
    /// The number of rounds depended on the samples, so intervals must hold at every round at once.
    pub early_stopping: bool,
    /// Samples that share a round were taken together. False only for a CSV without rounds.
    pub paired_by_round: bool,
}

/// The bounds by which a run stopped its cells. Its report must use the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// A mixture of martingales. A result that names no rule was measured by this one.
    #[default]
    Mixture,
    /// Student's t at a level for each number of rounds, which together spend the allowed error.
    Spending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkloadDesign {
    pub name: String,
    pub metrics: Vec<Metric>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub better: Better,
    /// Reported by default. The others, such as latencies, are shown on request.
    pub primary: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub workload: String,
    pub axes: Axes,
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.workload)?;
        self.axes.iter().try_for_each(|(axis, value)| write!(f, " {axis}={value}"))
    }
}

impl From<&Plan> for Design {
    fn from(plan: &Plan) -> Self {
        let (mut workloads, mut cells) = (Vec::new(), Vec::new());
        for workload in &plan.workloads {
            workloads
                .push(WorkloadDesign { name: workload.name.clone(), metrics: workload.metrics() });
            cells.extend(
                workload
                    .cells()
                    .into_iter()
                    .map(|axes| Cell { workload: workload.name.clone(), axes }),
            );
        }
        Self {
            variants: plan.variants.iter().map(|variant| variant.name.clone()).collect(),
            workloads,
            cells,
            margin: plan.measure.margin,
            early_stopping: matches!(plan.measure.stop, Stop::Precision { .. }),
            paired_by_round: true,
        }
    }
}
