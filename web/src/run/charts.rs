//! A table's ratios and values, along its longest axis.

use crate::chart::{Chart, Point, Scale, Series};
use crate::parts;
use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};
use patchbench_model::Value;
use patchbench_report::{CellComparison, Measurement, Report, Table};

/// More lines than this, or more kinds of dash, cannot be told apart in one chart.
const MOST_LINES: usize = 9;
const MOST_DASHES: usize = 3;
const OPEN_PAIRS: usize = 3;

/// The cells that differ only along the chart's axis, under the values of the other axes.
type Slice<'a> = (String, Vec<(usize, &'a CellComparison)>);

pub fn charts(report: &Report, table: &Table, id: &str) -> Markup {
    let value = |cell: &CellComparison, axis: &str| {
        cell.axes.get(axis).map(ToString::to_string).unwrap_or_default()
    };
    let values =
        |axis: &str| table.cells.iter().map(|cell| value(cell, axis)).collect::<IndexSet<_>>();
    let axes = || table.row_axes.iter().chain(&table.column_axes);
    let candidates = if table.row_axes.is_empty() { &table.column_axes } else { &table.row_axes };
    let along = candidates.iter().max_by_key(|axis| values(axis).len()).map_or("", |axis| axis);
    let is_number = |cell: &CellComparison| {
        matches!(cell.axes.get(along), Some(Value::Int(_) | Value::Float(_)))
    };
    // Other values have no order, so a line between them would draw a trend that is not there.
    let is_numeric = table.cells.iter().all(is_number);
    let mut categories = values(along);
    if is_numeric {
        categories.sort_by(|one, other| parts::by_number(one, other));
    }

    let mut slices: IndexMap<String, Vec<_>> = IndexMap::new();
    for cell in &table.cells {
        let others = axes().filter(|axis| *axis != along);
        let name: Vec<_> = others.map(|axis| format!("{axis}={}", value(cell, axis))).collect();
        let x = categories.get_index_of(&value(cell, along)).unwrap_or_default();
        slices.entry(name.join(" ")).or_default().push((x, cell));
    }
    slices.values_mut().for_each(|cells| cells.sort_by_key(|(x, _)| *x));
    let slices: Vec<Slice> = slices.into_iter().collect();
    let together =
        slices.len() <= MOST_DASHES && slices.len() * report.variants.len() <= MOST_LINES;

    let pair = |slices: &[Slice]| {
        let scope = match slices {
            [(name, _)] => format!("{} {name}", table.workload).trim_end().to_owned(),
            _ => table.workload.clone(),
        };
        let chart = |caption, y, series| Chart {
            caption,
            x_title: along.to_owned(),
            categories: categories.iter().cloned().collect(),
            joined: is_numeric,
            y,
            series,
        };
        let (metric, better) = (&table.metric, table.better);
        let (ratios, values) = series(slices);
        let relative =
            format!("{scope}: {metric} in % of {}, {better} is better", report.reference);
        let absolute = format!("{scope}: {metric}, {better} is better");
        html! {
            @if has_points(&ratios) {
                (chart(relative, Scale::Ratio(Some(report.margin)), ratios).render())
            }
            @if has_points(&values) {
                (chart(absolute, Scale::Values(table.unit.clone()), values).render())
            }
        }
    };
    let pairs: Vec<_> = slices.chunks(if together { MOST_DASHES } else { 1 }).map(pair).collect();
    let (open, folded) = pairs.split_at(pairs.len().min(OPEN_PAIRS));
    html! {
        div.charts.scripted { @for pair in open { (pair) } }
        @if !folded.is_empty() {
            details.scripted id={ (id) "-charts" } {
                summary { "Charts of the other cells" }
                div.charts { @for pair in folded { (pair) } }
            }
        }
    }
}

fn has_points(series: &[Series]) -> bool {
    series.iter().flat_map(|it| &it.points).any(|point| point.y.is_some())
}

/// The lines of ratios and the lines of values.
fn series(slices: &[Slice]) -> (Vec<Series>, Vec<Series>) {
    let (mut ratios, mut values) = (IndexMap::new(), IndexMap::new());
    for (dash, (slice, cells)) in slices.iter().enumerate() {
        let add = |lines: &mut IndexMap<_, Series>, of: &Measurement, point| {
            let line = lines.entry((of.index, dash)).or_insert_with(|| Series {
                name: match slices {
                    [_] => of.variant.clone(),
                    _ => format!("{}, {slice}", of.variant),
                },
                colour: of.index,
                dash,
                points: Vec::new(),
            });
            line.points.push(point);
        };
        for (x, cell) in cells {
            add(&mut values, &cell.base, Point::value(*x, cell.base.value));
            for comparison in &cell.variants {
                let measurement = &comparison.measurement;
                add(&mut values, measurement, Point::value(*x, measurement.value));
                add(&mut ratios, measurement, Point::ratio(*x, comparison));
            }
        }
    }
    let in_order = |lines: IndexMap<(usize, usize), Series>| {
        lines.sorted_by(|a, _, b, _| a.cmp(b)).map(|(_, line)| line).collect()
    };
    (in_order(ratios), in_order(values))
}
