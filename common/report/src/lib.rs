//! Turns patchbench samples into verdicts and tables.

mod options;
mod report;
mod view;

pub use options::{Error, Format, Options, Style, Verdict};
pub use report::Report;
pub use view::{
    CellComparison, CellEvidence, ColumnGroup, Comparison, Entry, Fact, FailureNote, Grid,
    GridKind, Measurement, PlanDifference, Row, Step, Table, Warning, WarningKind,
};
