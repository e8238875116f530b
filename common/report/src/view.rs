//! The parts of a report. Their strings hold users' text as it is: whoever shows one escapes it.

use crate::options::{Style, Verdict};
use patchbench_model::{Axes, Better, FindingKind, Mode};
use serde::Serialize;
use std::fmt;

/// One metric of one workload.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Table {
    pub workload: String,
    pub metric: String,
    pub unit: String,
    pub better: Better,
    /// Such as `copy (table=unlogged): tps, higher is better`.
    #[serde(skip)]
    pub heading: String,
    #[serde(skip)]
    pub style: Style,
    /// The axes with several values that label rows.
    #[serde(skip)]
    pub row_axes: Vec<String>,
    /// The axes with several values that label columns.
    #[serde(skip)]
    pub column_axes: Vec<String>,
    pub cells: Vec<CellComparison>,
    /// The cells laid out in the style.
    #[serde(skip)]
    pub grids: Vec<Grid>,
    /// One for each variant but the reference, where they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub means: Vec<Mean>,
}

/// The geometric mean of one variant's ratios in a table. It is unknown if one of them is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mean {
    pub variant: String,
    pub cells: usize,
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CellComparison {
    /// An index into the design's cells.
    #[serde(skip)]
    pub cell: usize,
    pub axes: Axes,
    /// Unknown for samples from a CSV.
    pub mode: Option<Mode>,
    /// The reference, which is the base unless the options name another.
    pub base: Measurement,
    /// All other variants, in order.
    pub variants: Vec<Comparison>,
}

/// One variant on one cell.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Measurement {
    pub variant: String,
    /// An index into the design's variants.
    #[serde(skip)]
    pub index: usize,
    /// A geometric mean, or an arithmetic one where a sample is zero. Absent where the variant
    /// failed or was never measured.
    pub value: Option<f64>,
    pub rounds: usize,
    pub failed: bool,
    #[serde(skip_serializing_if = "CellReach::is_not_recorded")]
    pub reach: CellReach,
}

/// What one cell ran of one variant's changed lines. It is serialized as null unless it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum CellReach {
    /// The result holds no reach at all, as for samples from a CSV.
    NotRecorded,
    /// The variant is the base or has the base's code.
    NoChangedCode,
    Unknown,
    Known {
        lines: usize,
        of: usize,
        per_second: u64,
    },
}

impl CellReach {
    fn is_not_recorded(&self) -> bool {
        *self == Self::NotRecorded
    }
}

/// What all cells together ran of one variant's changed code.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct VariantReach {
    pub variant: String,
    /// Sentences that follow the variant's name, such as `11 of 16 changed lines ran`.
    pub text: String,
    /// The changed functions that no cell ran, each as `name (file.c)`.
    pub not_run: Vec<String>,
}

/// One variant against the reference on one cell.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    #[serde(flatten)]
    pub measurement: Measurement,
    /// Its value over the reference's.
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Its value less the reference's. This takes the ratio's place where a sample is zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<f64>,
    /// The part of the interval's half-width, as a logarithm, that no further round removes.
    #[serde(skip)]
    pub(crate) rounding_bias: f64,
    pub verdict: Verdict,
    /// The variant is a copy of the reference, so any difference is noise.
    pub control: bool,
}

/// Rows and columns of text, ready to draw.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Grid {
    pub kind: GridKind,
    /// What the entries or the column labels are; may be empty.
    pub caption: String,
    /// The headers over the rows' labels.
    pub row_axes: Vec<String>,
    pub groups: Vec<ColumnGroup>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridKind {
    /// Values only.
    Absolute,
    /// Percentages only.
    Relative,
    /// Values beside percentages or changes.
    Combined,
    /// Evidence: CPU time, WAL, I/O, memory and wait events.
    Resources,
    /// Evidence: the symbols with the most samples of their own.
    Profile,
    /// Evidence: log lines by pattern.
    LogCounts,
}

/// Neighbouring columns under one header.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnGroup {
    /// May be empty.
    pub label: String,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// One for each of the grid's `row_axes`.
    pub labels: Vec<String>,
    /// How many leading labels equal the previous row's. Zero starts a group of rows.
    pub repeated: usize,
    /// One for each column of each group, in order.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Entry {
    /// Such as `5847`, `403%`, `+12%`, `failed`, or `-` for not measured. Empty where no cell is.
    pub text: String,
    /// The sign that the legend explains.
    pub mark: Option<char>,
    /// Such as `[398.1, 409.0]`, whether or not the options ask to show it.
    pub interval: Option<String>,
    /// Such as `(3/16)`, or `(?)` for unknown: the changed lines that ran, where a verdict depends on that.
    pub reach: Option<String>,
    /// Set on ratios and on failures.
    pub verdict: Option<Verdict>,
    /// An index into the design's cells.
    pub cell: Option<usize>,
    /// An index into the design's variants.
    pub variant: usize,
    pub(crate) is_of_amount: bool,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
    pub remedy: String,
    /// Indexes into the design's cells. `None` among them stands for the whole run.
    #[serde(skip)]
    pub(crate) cells: Vec<Option<usize>>,
}

impl Warning {
    /// Whether it bears on this one of the design's cells.
    pub fn concerns(&self, cell: usize) -> bool {
        self.cells.iter().any(|it| it.is_none_or(|it| it == cell))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} {}", self.kind, self.message, self.remedy)
    }
}

/// Displayed and serialized as one kebab-case word, such as `too-few-rounds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum WarningKind {
    Drift,
    TooFewRounds,
    UnmatchedRounds,
    MetricMissing,
    ControlDiffered,
    PatchNotReached,
    PatchNotBuilt,
    #[serde(untagged)]
    Finding(FindingKind),
}

impl fmt::Display for WarningKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One cause of failure, with everything that it struck.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FailureNote {
    /// Such as `The run` or `v3 on copy rows=10`.
    pub subject: String,
    pub cause: String,
    /// An excerpt of the log.
    pub log: String,
}

/// What one patch of a series adds to the variant before it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    pub patch: String,
    pub variant: String,
    pub follows: String,
    /// A phrase such as `is slower in 2 of 3 cells (tps up to -16%) and faster in 1`.
    pub effect: String,
    /// The comparisons of `variant` with `follows`, without grids.
    pub tables: Vec<Table>,
}

/// One fact of the footer, such as `compiler` and `gcc 14.2, -O2`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fact {
    pub label: String,
    pub text: String,
}

/// What was observed on one cell outside the timed turns.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CellEvidence {
    /// An index into the design's cells.
    pub cell: usize,
    /// Such as `copy rows=1000`.
    pub name: String,
    pub grids: Vec<Grid>,
    pub plans: Vec<PlanDifference>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanDifference {
    pub query: String,
    /// Each variant's name and plan.
    pub plans: Vec<(String, String)>,
}
