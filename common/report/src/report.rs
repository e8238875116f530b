//! Puts a report together.

use crate::view::{CellEvidence, Fact, FailureNote, Step, Table, Warning};
use patchbench_model::Percent;

/// Everything that is said about one result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    pub title: String,
    /// One sentence.
    pub summary: String,
    /// The variant that the others are compared with.
    pub reference: String,
    pub margin: Percent,
    /// Empty where nothing was measured.
    pub tables: Vec<Table>,
    /// Explains the marks in the tables; may be empty.
    pub legend: String,
    /// Which patch of a series causes what.
    pub steps: Vec<Step>,
    pub failures: Vec<FailureNote>,
    pub warnings: Vec<Warning>,
    /// As a fraction, how far from 1 the interval of a control reaches in its worst cell.
    pub noise_floor: Option<f64>,
    pub evidence: Vec<CellEvidence>,
    pub footer: Vec<Fact>,
    /// Repeats the run.
    pub command: Option<String>,
    /// Every variant, metric and axis that [`Options`](crate::Options) may name.
    pub variants: Vec<String>,
    pub metrics: Vec<String>,
    pub axes: Vec<String>,
}
