//! A cell's values and ratios, with a small table for each metric.

use super::CellDetails;
use crate::{grid, reach};
use maud::{Markup, html};
use patchbench_model::words::metric_label;
use patchbench_report::{Grid, Report, Table};

pub fn metrics(details: &CellDetails) -> Markup {
    let grids = metric_grids(details);
    let extras = grid::Extras { link: None, intervals: true };
    let reference = details.reports.first().map_or("the base", |report| &report.reference);
    html! {
        section #metrics .card {
            h2 { "Metrics" }
            div.grids { @for it in &grids { (grid::table(it, extras)) } }
            p.key.row.muted {
                (grid::key(details.reports.iter().flat_map(|report| &report.tables)))
                span {
                    "A percentage is a variant's value over that of " (reference) ", so 100% is no change. "
                    "Its 95% interval stands in brackets. A mark gives the verdict, not the direction."
                }
                (reach::key(grids.iter().flat_map(grid::entries)))
            }
        }
    }
}

/// The cell's own row of each table.
fn metric_grids(details: &CellDetails) -> Vec<Grid> {
    let own = |report: &Report, table: &Table, grid: &Grid| {
        let cell = table.cells.iter().find(|it| it.cell == details.cell)?;
        let mut sides = cell.variants.iter().map(|it| &it.measurement).chain([&cell.base]);
        // Such as a high percentile, of which this cell has too few transactions.
        if sides.all(|it| it.value.is_none() && !it.failed) {
            return None;
        }
        let mut rows = grid.rows.iter();
        let mut row =
            rows.find(|row| row.entries.iter().any(|it| it.cell == Some(details.cell)))?.clone();
        row.labels.clear();
        let mut grid = grid.clone();
        grid.caption =
            format!("{}, {} is better", metric_label(&table.metric, &table.unit), table.better);
        if let [values, ratios] = &mut grid.groups[..] {
            let has_zero = cell.variants.iter().any(|it| it.difference.is_some());
            let rest = if has_zero { ", or without % the difference" } else { "" };
            values.label = if table.unit.is_empty() { "value".into() } else { table.unit.clone() };
            ratios.label = format!("in % of {}{rest}", report.reference);
        }
        grid.row_axes.clear();
        grid.rows = vec![row];
        Some(grid)
    };
    let mut grids = Vec::new();
    for report in details.reports {
        for table in &report.tables {
            grids.extend(table.grids.iter().filter_map(|grid| own(report, table, grid)));
        }
    }
    grids
}
