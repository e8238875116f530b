//! Turns patchbench samples into verdicts and tables.

mod allocation;
mod axes;
mod boundary;
mod compare;
mod evidence;
mod failures;
pub mod flame;
mod footer;
mod forecast;
mod hunt;
mod letter;
mod metric;
mod number;
mod options;
mod overview;
mod reach;
mod render;
mod report;
mod series;
pub mod stats;
mod stopping;
mod summary;
mod table;
mod view;
mod warnings;
mod words;

pub use allocation::next_cells;
pub use hunt::{Extreme, Hunt};
pub use metric::verdict_label;
pub use options::{Error, Format, MoreOptions, Options, Passage, Style, Verdict};
pub use report::Report;
pub use stopping::open_cells;
pub use view::{
    CellComparison, CellEvidence, CellReach, ColumnGroup, Comparison, Entry, Fact, FailureNote,
    Grid, GridKind, Mean, Measurement, PlanDifference, Row, Step, Table, VariantReach, Warning,
    WarningKind,
};
