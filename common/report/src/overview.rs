//! Makes a large table readable: its worst rows first, only those that changed, and their mean.

use crate::number::{spoken_change, spoken_range};
use crate::options::{MoreOptions, Options, Style, Verdict};
use crate::view::{CellComparison, Comparison, Mean, Row, Table};
use patchbench_model::Better;
use patchbench_model::words::counted;
use std::collections::HashMap;

/// Rows can be sorted and left out only where each is one cell.
pub(crate) fn layout(options: &Options, more: &MoreOptions, variants: usize) -> Options {
    if !(more.worst_first || more.changed_only) {
        return options.clone();
    }
    let usual = if variants == 2 { Style::Diff } else { Style::Versions };
    let style = options.style.filter(|style| *style != Style::Matrix).unwrap_or(usual);
    Options { style: Some(style), columns: Vec::new(), ..options.clone() }
}

/// The cells stay as they are, so the summary, the CSV and the JSON still cover them all.
pub(crate) fn apply(table: &mut Table, more: &MoreOptions) {
    if more.mean {
        table.means = means(table);
    }
    if !(more.worst_first || more.changed_only) {
        return;
    }
    let cells: HashMap<_, _> = table.cells.iter().map(|cell| (cell.cell, cell)).collect();
    let cell_of = |row: &Row| row.entries.iter().find_map(|entry| cells.get(&entry.cell?).copied());
    for grid in &mut table.grids {
        let all = grid.rows.len();
        if more.changed_only {
            grid.rows.retain(|row| cell_of(row).is_some_and(has_changed));
        }
        if more.worst_first {
            let rank = |row: &Row| cell_of(row).map_or(f64::INFINITY, |it| rank(it, table.better));
            grid.rows.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        }
        grid.rows.iter_mut().for_each(|row| row.repeated = 0);
        if let hidden @ 1.. = all - grid.rows.len() {
            table.heading +=
                &format!("; not shown: {} with no clear change", counted(hidden, "cell"));
        }
    }
    table.grids.retain(|grid| !grid.rows.is_empty());
}

/// A failure is never hidden.
fn has_changed(cell: &CellComparison) -> bool {
    cell.base.failed || cell.variants.iter().any(|it| it.differs() || it.verdict == Verdict::Failed)
}

/// Lower for a worse cell, by its worst variant that is no control. Failures come first.
fn rank(cell: &CellComparison, better: Better) -> f64 {
    let sign = if better == Better::Higher { 1.0 } else { -1.0 };
    let real = cell.variants.iter().filter(|it| !it.control);
    let ranks = real.map(|it| match (it.verdict, it.ratio) {
        (Verdict::Failed, _) => f64::NEG_INFINITY,
        (_, Some(ratio)) => sign * ratio.ln(),
        // A change from or to zero has no ratio, and is larger than any.
        (Verdict::Slower, None) => f64::MIN,
        (Verdict::Faster, None) => f64::MAX,
        (_, None) => 0.0,
    });
    ranks.fold(f64::INFINITY, f64::min)
}

/// The cells' intervals hold all at once, so the means of their bounds enclose the true mean,
/// however the cells depend on one another and whenever each of them stopped.
fn means(table: &Table) -> Vec<Mean> {
    let Some(first) = table.cells.first() else { return Vec::new() };
    let mean = |(at, variant): (usize, &Comparison)| {
        // A mean of the cells that survived would flatter a variant, so each must have a value.
        let of = |pick: fn(&Comparison) -> Option<f64>| {
            let logs = table.cells.iter().map(|cell| Some(pick(&cell.variants[at])?.ln()));
            Some((logs.sum::<Option<f64>>()? / table.cells.len() as f64).exp())
        };
        Mean {
            variant: variant.measurement.variant.clone(),
            cells: table.cells.len(),
            ratio: of(|it| it.ratio),
            low: of(|it| it.low),
            high: of(|it| it.high),
        }
    };
    first.variants.iter().enumerate().map(mean).collect()
}

impl Mean {
    pub fn sentence(&self) -> String {
        let size = match (self.ratio, self.low.zip(self.high)) {
            (None, _) => "unknown, since a cell has no ratio".into(),
            (Some(ratio), None) => {
                format!("{}, with too few rounds for an interval", spoken_change(ratio))
            }
            (Some(ratio), Some((low, high))) => {
                format!("{} ({})", spoken_change(ratio), spoken_range(low, high, true))
            }
        };
        let Self { variant, cells, .. } = self;
        format!(
            "The geometric mean change of {variant} over {} is {size}.",
            counted(*cells, "cell")
        )
    }
}
