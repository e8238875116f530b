//! One row for each metric, cell and variant.

use super::one_line;
use crate::report::Report;
use crate::view::{CellComparison, CellReach, Comparison, Measurement, Table};
use patchbench_model::Value;

const BEFORE_AXES: [&str; 4] = ["workload", "metric", "unit", "better"];
const AFTER_AXES: [&str; 8] =
    ["variant", "reference", "value", "rounds", "ratio", "low", "high", "verdict"];
/// Only where some variant's source differs from the base's.
const REACH: [&str; 3] = ["reach_lines", "reach_of", "reach_per_second"];
/// About the whole report, and filled in on its first row only, so that the file stays one table.
const NOTES: [&str; 3] = ["summary", "failures", "warnings"];

pub(crate) fn render(report: &Report) -> String {
    let reach = if report.reach.is_empty() { &[][..] } else { &REACH };
    let after_axes = || AFTER_AXES.iter().chain(reach).copied();
    let is_taken =
        |axis: &str| BEFORE_AXES.into_iter().chain(after_axes()).chain(NOTES).any(|it| it == axis);
    let axes = report
        .axes
        .iter()
        .map(|axis| if is_taken(axis) { format!("axis {axis}") } else { axis.clone() });
    let names =
        BEFORE_AXES.map(String::from).into_iter().chain(axes).chain(after_axes().map(String::from));
    let header: Vec<String> = names.map(|name| field(&name)).collect();

    let mut rows = Vec::new();
    for table in &report.tables {
        for cell in &table.cells {
            rows.push(row(report, table, cell, &cell.base, None));
            rows.extend(
                cell.variants.iter().map(|it| row(report, table, cell, &it.measurement, Some(it))),
            );
        }
    }
    if rows.is_empty() {
        rows.push(vec![String::new(); header.len()]);
    }
    let failures: Vec<_> =
        report.failures.iter().map(|it| format!("{}: {}", it.subject, it.cause)).collect();
    let warnings: Vec<_> = report.warnings.iter().map(ToString::to_string).collect();
    let mut notes =
        [&report.summary, &failures.join(" | "), &warnings.join(" | ")].map(|it| field(it));
    let mut out = format!("{},{}\n", header.join(","), NOTES.join(","));
    for row in rows {
        out += &format!("{},{}\n", row.join(","), std::mem::take(&mut notes).join(","));
    }
    out
}

fn row(
    report: &Report,
    table: &Table,
    cell: &CellComparison,
    measured: &Measurement,
    compared: Option<&Comparison>,
) -> Vec<String> {
    let number = |value: Option<f64>| value.map(|it| it.to_string()).unwrap_or_default();
    let mut row = vec![
        field(&table.workload),
        field(&table.metric),
        field(&table.unit),
        table.better.to_string(),
    ];
    row.extend(report.axes.iter().map(|axis| match cell.axes.get(axis) {
        Some(Value::Text(text)) => field(text),
        Some(value) => value.to_string(),
        None => String::new(),
    }));
    row.extend([
        field(&measured.variant),
        field(&cell.base.variant),
        number(measured.value),
        measured.rounds.to_string(),
    ]);
    row.extend(compared.map_or([None; 3], |it| [it.ratio, it.low, it.high]).map(number));
    let unjudged = if measured.failed { "failed" } else { "" };
    row.push(compared.map_or(unjudged.into(), Comparison::outcome));
    match measured.reach {
        _ if report.reach.is_empty() => {}
        CellReach::Known { lines, of, per_second } => {
            row.extend([lines.to_string(), of.to_string(), per_second.to_string()]);
        }
        _ => row.extend(REACH.map(|_| String::new())),
    }
    row
}

fn field(text: &str) -> String {
    let mut text = one_line(text);
    // A leading apostrophe makes a spreadsheet show a formula as text.
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        text.insert(0, '\'');
    }
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
