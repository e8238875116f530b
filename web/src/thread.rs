//! One patch from version to version and host to host. Only ratios compare across runs.

use crate::chart::{Chart, Point, Scale, Series};
use crate::grid::{Column, Extras};
use crate::layout::{Page, Section, Visit};
use crate::links::View;
use crate::{grid, links, parts, reach, runs};
use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};
use patchbench_model::RunId;
use patchbench_model::farm::{RunState, RunView};
use patchbench_model::words::{counted, shortened};
use patchbench_report::{CellComparison, Comparison, Entry, Report, Table};
use std::collections::BTreeMap;

/// The newest. There are no more colours than this.
const VERSIONS_CHARTED: usize = 10;

/// Sorted, so that runs agree on a cell however their specs order its axes.
type Axes<'a> = BTreeMap<&'a str, String>;

pub struct Thread<'a> {
    pub thread: &'a str,
    /// Newest first, with the report, in the `versions` style, of each that has ended.
    pub runs: &'a [(RunView, Option<Report>)],
    /// The cursor of the older runs.
    pub next: Option<&'a RunId>,
}

/// One variant of one run, with its ratio in each cell.
struct Version<'a> {
    run: &'a RunView,
    /// The run's place on this page, from 1 for the oldest.
    number: usize,
    warnings: usize,
    variant: &'a str,
    reference: &'a str,
    axis_order: Vec<&'a str>,
    ratios: IndexMap<Axes<'a>, (&'a Comparison, &'a Entry)>,
}

pub fn thread(visit: &Visit, thread: &Thread) -> String {
    let mut tables: IndexMap<String, Vec<Version>> = IndexMap::new();
    let mut listed = Vec::new();
    for (number, (run, report)) in (1..).zip(thread.runs.iter().rev()) {
        listed.push(RunView { title: format!("Run {number}: {}", run.title), ..run.clone() });
        let Some(report) = report else { continue };
        for table in &report.tables {
            let Table { workload, metric, better, .. } = table;
            let heading = format!("{workload}: {metric} in % of the base, {better} is better");
            tables.entry(heading).or_default().extend(versions(run, number, report, table));
        }
    }
    let title = thread.runs.first().map_or("Thread", |(run, _)| &run.title);
    let name = match thread.thread.parse::<u32>() {
        Ok(number) => format!("Commitfest entry {number}"),
        Err(_) => thread.thread.to_owned(),
    };
    let content = html! {
        div #heading .heading data-region {
            div {
                h1 { (title) }
                div.byline.muted { @match links::discussion(thread.thread) {
                    Some(address) => a href=(address) rel="noreferrer" { (name) },
                    None => span { (name) },
                } }
            }
            @if let Some((run, _)) = thread.runs.first() {
                a.button href={ "/new?from=" (run.id) } { "Run again with a new version" }
            }
        }
        div #ratios data-region {
            @for (heading, versions) in tables.iter().filter(|(_, versions)| !versions.is_empty()) {
                (ratios(heading, versions))
            }
        }
        div #runs data-region {
            @if listed.is_empty() {
                p.card.empty { "No run names this thread yet." }
            } @else {
                (runs::table(visit, "Run", listed.iter().rev()))
            }
            @if let Some(next) = thread.next {
                a.button href={ (links::thread(thread.thread)) "&cursor=" (next) } { "Older →" }
            }
        }
    };
    Page { title, section: Section::Runs, live: true }.render(visit, content)
}

fn versions<'a>(
    run: &'a RunView,
    number: usize,
    report: &Report,
    table: &'a Table,
) -> Vec<Version<'a>> {
    let entries = grid::ratios(table);
    let mut versions = IndexMap::new();
    for cell in &table.cells {
        for comparison in cell.variants.iter().filter(|comparison| !comparison.control) {
            let measurement = &comparison.measurement;
            let version = versions.entry(measurement.index).or_insert_with(|| Version {
                run,
                number,
                warnings: report.warnings.len(),
                variant: &measurement.variant,
                reference: &cell.base.variant,
                axis_order: cell.axes.keys().map(String::as_str).collect(),
                ratios: IndexMap::new(),
            });
            if let Some(entry) = entries.get(&(cell.cell, measurement.index)) {
                version.ratios.insert(axes(cell), (comparison, *entry));
            }
        }
    }
    versions.into_values().collect()
}

fn axes(cell: &CellComparison) -> Axes<'_> {
    cell.axes.iter().map(|(axis, value)| (&**axis, value.to_string())).collect()
}

/// The cells that any version has, and what tells them apart.
struct Rows<'a> {
    cells: Vec<&'a Axes<'a>>,
    varying: Vec<&'a str>,
    /// The other axes, as `table=unlogged`.
    constant: Vec<String>,
}

impl<'a> Rows<'a> {
    fn of(versions: &'a [Version]) -> Self {
        let cells: IndexSet<_> = versions.iter().flat_map(|it| it.ratios.keys()).collect();
        let mut cells: Vec<_> = cells.into_iter().collect();
        let axes = versions.iter().flat_map(|it| &it.axis_order);
        let (mut varying, mut constant) = (Vec::new(), Vec::new());
        for axis in axes.copied().collect::<IndexSet<_>>() {
            let values: IndexSet<_> = cells.iter().map(|cell| cell.get(axis)).collect();
            match values.first() {
                Some(Some(value)) if values.len() == 1 => constant.push(format!("{axis}={value}")),
                _ => varying.push(axis),
            }
        }
        let value = |cell: &'a Axes, axis: &str| cell.get(axis).map_or("", String::as_str);
        // Stable sorts from the last axis to the first. Texts keep the order in which they came.
        for axis in varying.iter().rev() {
            let mut values = IndexSet::<_>::from_iter(cells.iter().map(|it| value(it, axis)));
            values.sort_by(|one, other| parts::by_number(one, other));
            cells.sort_by_key(|cell| values.get_index_of(value(cell, axis)));
        }
        Self { cells, varying, constant }
    }

    fn labels(&self, cell: &'a Axes) -> Vec<&'a str> {
        self.varying.iter().map(|axis| cell.get(*axis).map_or("-", |value| value)).collect()
    }
}

fn ratios(heading: &str, versions: &[Version]) -> Markup {
    let rows = Rows::of(versions);
    let starts_run = |at: usize| at == 0 || versions[at - 1].run.id != versions[at].run.id;
    let charted = &versions[versions.len().saturating_sub(VERSIONS_CHARTED)..];
    html! {
        section.card {
            h2 { (heading) " " span.muted { (rows.constant.join(" ")) } }
            div.scroll tabindex="0" { table.grid {
                thead {
                    tr {
                        @for _ in &rows.varying { td {} }
                        @for group in versions.chunk_by(|a, b| a.run.id == b.run.id) {
                            th.over.first scope="colgroup" colspan=(group.len()) { (header(&group[0])) }
                        }
                    }
                    tr {
                        @for axis in &rows.varying { th scope="col" { (axis) } }
                        @for (at, version) in versions.iter().enumerate() {
                            th.first[starts_run(at)] scope="col" { (version.variant) }
                        }
                    }
                }
                tbody { @for cell in &rows.cells { tr {
                    @for label in rows.labels(cell) { th scope="row" { (label) } }
                    @for (at, version) in versions.iter().enumerate() {
                        @let link = |cell| View::default().cell(&version.run.id, cell);
                        @let column = if starts_run(at) { Column::First } else { Column::Later };
                        @let extras = Extras { link: Some(&link), intervals: false };
                        @match version.ratios.get(*cell) {
                            Some((_, it)) => (grid::entry(it, column, extras)),
                            None => td.first[starts_run(at)] {},
                        }
                    }
                } } }
            } }
            p.key.row.muted {
                (grid::key([]))
                (reach::key(versions.iter().flat_map(|it| it.ratios.values()).map(|(_, entry)| *entry)))
            }
            div.charts.scripted { (chart(heading, charted, &rows).render()) }
            @if charted.len() < versions.len() { p.muted.scripted { "The chart has the last " (charted.len()) " columns." } }
        }
    }
}

/// All that can tell one run's columns from another's.
fn header(version: &Version) -> Markup {
    let Version { run, number, warnings, reference, .. } = *version;
    html! {
        a href=(links::run(&run.id)) { "Run " (number) }
        small title=(run.title) { (shortened(&run.title, 40)) }
        @if let Some(host) = &run.host { small { "on " (host) } }
        small { (parts::instant(run.created)) }
        small { "against " (reference) }
        @if run.state != RunState::Done { small { (parts::state(run)) } }
        @if warnings > 0 { small { span.badge.failed { (counted(warnings, "warning")) } } }
    }
}

fn chart(heading: &str, versions: &[Version], rows: &Rows) -> Chart {
    let series = versions.iter().enumerate().map(|(colour, version)| {
        let points = (rows.cells.iter().enumerate())
            .filter_map(|(x, cell)| Some(Point::ratio(x, version.ratios.get(*cell)?.0)));
        let host = version.run.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        let name = format!("run {}: {}{host}", version.number, version.variant);
        Series { name, colour, dash: 0, points: points.collect() }
    });
    Chart {
        caption: heading.to_owned(),
        x_title: rows.varying.join(" / "),
        categories: rows.cells.iter().map(|cell| rows.labels(cell).join(" / ")).collect(),
        joined: false,
        y: Scale::Ratio(None),
        series: series.collect(),
    }
}
