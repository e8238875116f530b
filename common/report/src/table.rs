//! The one table builder: lays comparisons out as grids.

use crate::axes::{Arrangement, arrange};
use crate::metric::verdict_label;
use crate::number;
use crate::options::{Options, Style, Verdict};
use crate::view::{
    CellComparison, CellReach, ColumnGroup, Comparison, Entry, Grid, GridKind, Measurement, Row,
    Table,
};
use patchbench_model::words::metric_label;
use patchbench_model::{Metric, Percent};
use std::collections::HashMap;

const NOT_MEASURED: &str = "-";
const UNKNOWN_REACH: &str = "(?)";
pub(crate) const NOISE: char = '~';
const MARKS: [(Verdict, char); 4] =
    [(Verdict::Faster, '*'), (Verdict::Slower, '!'), (Verdict::Same, '='), (Verdict::Unclear, '?')];

impl Table {
    /// A table that is yet to be laid out.
    pub(crate) fn new(workload: &str, metric: &Metric, cells: Vec<CellComparison>) -> Self {
        Self {
            workload: workload.into(),
            metric: metric.name.clone(),
            unit: metric.unit.clone(),
            better: metric.better,
            heading: String::new(),
            style: Style::Versions,
            row_axes: Vec::new(),
            column_axes: Vec::new(),
            cells,
            grids: Vec::new(),
            means: Vec::new(),
        }
    }

    pub(crate) fn comparisons(&self) -> impl Iterator<Item = (&CellComparison, &Comparison)> {
        self.cells.iter().flat_map(|cell| cell.variants.iter().map(move |it| (cell, it)))
    }

    /// What the grids show for a comparison.
    pub(crate) fn entry(&self, cell: &CellComparison, comparison: &Comparison) -> Option<&Entry> {
        let place = (Some(cell.cell), comparison.measurement.index);
        let rows = self.grids.iter().flat_map(|grid| &grid.rows);
        let mut entries = rows.flat_map(|row| &row.entries);
        entries.find(|entry| (entry.cell, entry.variant) == place && entry.verdict.is_some())
    }

    fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        self.cells.iter().flat_map(CellComparison::measurements)
    }
}

impl CellComparison {
    /// The reference's, then the others'.
    pub(crate) fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        [&self.base].into_iter().chain(self.variants.iter().map(|it| &it.measurement))
    }
}

/// Fills in each table's heading and grids, and returns the legend of their marks.
pub(crate) fn lay_out(tables: &mut [Table], options: &Options, margin: Percent) -> String {
    let marked = tables.iter().flat_map(Table::comparisons).any(|(_, it)| it.is_judged());
    for table in tables.iter_mut() {
        let arrangement = arrange(&table.cells, options);
        table.grids = Builder::new(table, &arrangement, marked, options.intervals).grids();
        table.heading = heading(table, &arrangement.constant);
        table.style = arrangement.style;
        table.row_axes = arrangement.rows.axes;
        table.column_axes = arrangement.columns.axes;
    }
    legend(tables, marked, margin)
}

fn heading(table: &Table, constant: &[String]) -> String {
    let Table { workload, metric, unit, better, .. } = table;
    let axes =
        if constant.is_empty() { String::new() } else { format!(" ({})", constant.join(", ")) };
    let label = metric_label(metric, unit);
    // In a file with several metrics, each is a workload of its own.
    let subject = if workload == metric {
        format!("{label}{axes}")
    } else {
        format!("{workload}{axes}: {label}")
    };
    format!("{subject}, {better} is better")
}

fn legend(tables: &[Table], marked: bool, margin: Percent) -> String {
    let entries = || {
        let grids = tables.iter().flat_map(|table| &table.grids);
        grids.flat_map(|grid| &grid.rows).flat_map(|row| &row.entries)
    };
    let mut parts = Vec::new();
    if marked {
        parts.extend(MARKS.map(|(verdict, mark)| match verdict {
            Verdict::Same => format!("{mark} same within {margin}"),
            _ => format!("{mark} {}", verdict_label(tables, verdict)),
        }));
    }
    if tables.iter().flat_map(Table::comparisons).any(|(_, it)| it.difference.is_some()) {
        parts.push("no % sign: a difference, since a sample is 0".into());
    }
    if entries().any(|entry| entry.mark == Some(NOISE)) {
        parts.push(format!("{NOISE} noise in a control"));
    }
    if entries().any(|entry| entry.text == NOT_MEASURED) {
        parts.push(format!("{NOT_MEASURED} not measured"));
    }
    if entries().any(|entry| entry.shown_interval(false).is_some()) {
        parts.push("[from, to] the 95% interval in percent".into());
    }
    let reaches = || entries().filter_map(|entry| entry.reach.as_deref());
    if reaches().any(|reach| reach != UNKNOWN_REACH) {
        parts.push("(N/M) N of M changed lines ran".into());
    }
    if reaches().any(|reach| reach == UNKNOWN_REACH) {
        parts.push(format!("{UNKNOWN_REACH} unknown whether the changed code ran"));
    }
    parts.join(", ")
}

/// No difference means little unless the changed code ran, and a difference is suspect if it did not.
fn reach_beside(comparison: &Comparison) -> Option<String> {
    match comparison.measurement.reach {
        CellReach::Known { lines, of, .. } if lines == 0 || !comparison.differs() => {
            Some(format!("({lines}/{of})"))
        }
        CellReach::Unknown if !comparison.differs() => Some(UNKNOWN_REACH.into()),
        _ => None,
    }
}

/// What one column shows. Variants count from the reference, which is 0.
#[derive(Clone, Copy)]
enum Content {
    Value(usize),
    Ratio(usize),
}

/// A header, a place among the arrangement's columns, and what to show of the cells there.
type Column = (String, usize, Content);
type Group = (String, Vec<Column>);

struct Builder<'a> {
    table: &'a Table,
    arrangement: &'a Arrangement,
    names: Vec<&'a str>,
    marked: bool,
    ratio_decimals: usize,
    /// Unset where the values span too much for one number of decimals.
    value_decimals: Option<usize>,
}

impl<'a> Builder<'a> {
    fn new(table: &'a Table, arrangement: &'a Arrangement, marked: bool, intervals: bool) -> Self {
        let first = table.cells.iter().take(1).flat_map(CellComparison::measurements);
        let names = first.map(|it| it.variant.as_str()).collect();
        let rounds_away =
            |it: &Comparison| it.ratio.is_some_and(|ratio| (ratio - 1.0).abs() <= 0.005);
        let finer = table.comparisons().any(|(_, it)| it.differs() && rounds_away(it));
        let ratio_decimals = usize::from(finer || (intervals && marked));
        Self {
            table,
            arrangement,
            names,
            marked,
            ratio_decimals,
            value_decimals: value_decimals(table),
        }
    }

    fn grids(&self) -> Vec<Grid> {
        let (names, reference) = (&self.names, self.names[0]);
        let Arrangement { style, columns, .. } = self.arrangement;
        let over = |variant: usize| format!("{} / {reference}", names[variant]);
        let values =
            |place| (0..names.len()).map(move |it| (names[it].into(), place, Content::Value(it)));
        let others = 1..names.len();

        if *style == Style::Matrix && !columns.axes.is_empty() {
            let across = |content| -> Vec<Column> {
                columns
                    .labels
                    .iter()
                    .zip(0..)
                    .map(|(it, place)| (it.join("/"), place, content))
                    .collect()
            };
            let caption = format!("columns: {}", columns.axes.join("/"));
            let absolute =
                (0..names.len()).map(|it| (names[it].into(), across(Content::Value(it))));
            let relative = others.map(|it| (over(it), across(Content::Ratio(it))));
            let absolute = self.grid(GridKind::Absolute, &caption, absolute.collect());
            let relative = self.grid(GridKind::Relative, "", relative.collect());
            return absolute.into_iter().chain(relative).collect();
        }
        if *style == Style::Matrix {
            let ratios = others.map(|it| (over(it), 0, Content::Ratio(it))).collect();
            let absolute =
                self.grid(GridKind::Absolute, "", vec![(String::new(), values(0).collect())]);
            let relative = self.grid(GridKind::Relative, "", vec![(String::new(), ratios)]);
            return absolute.into_iter().chain(relative).collect();
        }

        let mut groups: Vec<Group> = Vec::new();
        for (place, labels) in columns.labels.iter().enumerate() {
            let pairs =
                columns.axes.iter().zip(labels).map(|(axis, value)| format!("{axis}={value}"));
            let label = pairs.collect::<Vec<_>>().join(" ");
            let ratio = |header: String, variant| (header, place, Content::Ratio(variant));
            if *style == Style::Versions {
                groups.push((label.clone(), values(place).collect()));
                groups
                    .push((label, others.clone().map(|it| ratio(names[it].into(), it)).collect()));
            } else {
                let header = |it: usize| {
                    if names.len() == 2 { "diff".into() } else { format!("{} diff", names[it]) }
                };
                let with_diff =
                    |(it, value)| [Some(value), (it > 0).then(|| ratio(header(it), it))];
                groups.push((
                    label,
                    values(place).enumerate().flat_map(with_diff).flatten().collect(),
                ));
            }
        }
        let is_explained = *style == Style::Versions && names.len() > 1;
        let caption = if is_explained {
            format!("percentages: variant / {reference}")
        } else {
            String::new()
        };
        self.grid(GridKind::Combined, &caption, groups).into_iter().collect()
    }

    /// Nothing, where there are no columns.
    fn grid(&self, kind: GridKind, caption: &str, mut groups: Vec<Group>) -> Option<Grid> {
        groups.retain(|(_, columns)| !columns.is_empty());
        groups.first()?;
        let Arrangement { rows, columns, .. } = self.arrangement;
        let places = rows.places.iter().copied().zip(columns.places.iter().copied());
        let cells: HashMap<_, _> = places.zip(&self.table.cells).collect();
        let row = |(row, labels): (usize, &Vec<String>)| {
            let previous = rows.labels[..row].last().into_iter().flatten();
            let entry = |(_, column, content): &Column| {
                cells
                    .get(&(row, *column))
                    .map(|cell| self.entry(cell, *content))
                    .unwrap_or_default()
            };
            Row {
                labels: labels.clone(),
                repeated: previous.zip(labels).take_while(|(above, label)| above == label).count(),
                entries: groups.iter().flat_map(|(_, columns)| columns).map(entry).collect(),
            }
        };
        let headers = |(label, columns): &Group| ColumnGroup {
            label: label.clone(),
            columns: columns.iter().map(|(header, ..)| header.clone()).collect(),
        };
        Some(Grid {
            kind,
            caption: caption.into(),
            row_axes: rows.axes.clone(),
            groups: groups.iter().map(headers).collect(),
            rows: rows.labels.iter().enumerate().map(row).collect(),
        })
    }

    fn entry(&self, cell: &CellComparison, content: Content) -> Entry {
        let blank = |measurement: &Measurement, failed: bool| Entry {
            text: if failed { "failed" } else { NOT_MEASURED }.into(),
            verdict: failed.then_some(Verdict::Failed),
            cell: Some(cell.cell),
            variant: measurement.index,
            is_of_amount: self.table.is_of_amount(),
            ..Entry::default()
        };
        match content {
            Content::Value(variant) => {
                let shown =
                    if variant == 0 { &cell.base } else { &cell.variants[variant - 1].measurement };
                let Some(value) = shown.value else { return blank(shown, shown.failed) };
                if value == 0.0 {
                    return Entry { text: "0".into(), ..blank(shown, false) };
                }
                let least = cell.measurements().filter_map(above_zero).fold(value, f64::min);
                let decimals =
                    self.value_decimals.unwrap_or_else(|| number::decimals_for(least, 3));
                Entry { text: number::fixed(value, decimals), ..blank(shown, false) }
            }
            Content::Ratio(variant) => {
                let shown = &cell.variants[variant - 1];
                let blank = blank(&shown.measurement, shown.verdict == Verdict::Failed);
                let as_change = self.arrangement.style == Style::Diff;
                let write = if as_change { number::change } else { number::percent };
                let ratio = shown.ratio.map(|ratio| write(ratio, self.ratio_decimals));
                let Some(text) = ratio.or(shown.difference.map(number::difference)) else {
                    return blank;
                };
                let is_noise = shown.is_noise();
                let mark =
                    MARKS.iter().find(|(verdict, _)| self.marked && *verdict == shown.verdict);
                Entry {
                    text,
                    mark: if is_noise { Some(NOISE) } else { mark.map(|(_, mark)| *mark) },
                    interval: shown
                        .low
                        .zip(shown.high)
                        .map(|(low, high)| number::bounds(low, high, as_change)),
                    reach: reach_beside(shown),
                    verdict: Some(if is_noise { Verdict::Unclear } else { shown.verdict }),
                    ..blank
                }
            }
        }
    }
}

fn above_zero(measurement: &Measurement) -> Option<f64> {
    measurement.value.filter(|value| *value > 0.0)
}

/// Four digits for the least value, fewer where that is exact, so that a reader's own division
/// gives the percentage shown.
fn value_decimals(table: &Table) -> Option<usize> {
    let values = || table.measurements().filter_map(above_zero);
    let (least, most) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
    let wanted = number::decimals_for(least, 4);
    let is_exact =
        |decimals: &usize| values().all(|it| format!("{it:.decimals$}").parse() == Ok(it));
    (0..=wanted.min(9)).find(is_exact).or((most < 100.0 * least).then_some(wanted))
}
