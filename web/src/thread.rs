//! One patch from version to version and host to host. Only ratios compare across runs.

use crate::chart::{Chart, Point, Scale, Series};
use crate::layout::{Page, Section, Visit};
use crate::{grid, links, parts, runs};
use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};
use patchbench_model::RunId;
use patchbench_model::farm::RunView;
use patchbench_report::{CellComparison, Comparison, Entry, Options, Report, Table};
use std::collections::HashMap;

const LINES_IN_A_CHART: usize = 7;
const MOST_CHARTS: usize = 4;

pub struct Thread<'a> {
    pub thread: &'a str,
    /// Newest first, with the report, in the `versions` style, of each that has ended.
    pub runs: &'a [(RunView, Option<Report>)],
    /// The cursor of the older runs.
    pub next: Option<&'a RunId>,
}

/// One variant of one run, with its ratio in each cell by the cell's name.
struct Version<'a> {
    run: &'a RunView,
    variant: &'a str,
    reference: &'a str,
    ratios: IndexMap<String, (&'a Comparison, &'a Entry)>,
}

pub fn thread(visit: &Visit, thread: &Thread) -> String {
    let mut tables: IndexMap<String, Vec<Version>> = IndexMap::new();
    for (run, report) in thread.runs.iter().rev() {
        for table in report.iter().flat_map(|report| &report.tables) {
            let Table { workload, metric, better, .. } = table;
            let heading = format!("{workload}: {metric} in % of the base, {better} is better");
            tables.entry(heading).or_default().extend(versions(run, table));
        }
    }
    let title = thread.runs.first().map_or("Thread", |(run, _)| &run.title);
    let name = match thread.thread.parse::<u32>() {
        Ok(number) => format!("Commitfest entry {number}"),
        Err(_) => thread.thread.to_owned(),
    };
    let content = html! {
        div.heading {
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
        @for (heading, versions) in tables.iter().filter(|(_, versions)| !versions.is_empty()) {
            (ratios(heading, versions))
        }
        @if thread.runs.is_empty() {
            p.card.empty { "No run names this thread yet." }
        } @else {
            (runs::table(visit, "Run", thread.runs.iter().map(|(run, _)| run)))
        }
        @if let Some(next) = thread.next {
            a.button href={ (links::thread(thread.thread)) "&cursor=" (next) } { "Older →" }
        }
    };
    Page { title, section: Section::Runs, live: false }.render(visit, content)
}

fn versions<'a>(run: &'a RunView, table: &'a Table) -> Vec<Version<'a>> {
    // A variant's ratio stands after its value, so it is the one that stays.
    let entries = table.grids.iter().flat_map(|grid| &grid.rows).flat_map(|row| &row.entries);
    let entries: HashMap<_, _> = entries.map(|it| ((it.cell, it.variant), it)).collect();
    let mut versions = IndexMap::new();
    for cell in &table.cells {
        for comparison in cell.variants.iter().filter(|comparison| !comparison.control) {
            let measurement = &comparison.measurement;
            let version = versions.entry(measurement.index).or_insert_with(|| Version {
                run,
                variant: &measurement.variant,
                reference: &cell.base.variant,
                ratios: IndexMap::new(),
            });
            if let Some(entry) = entries.get(&(Some(cell.cell), measurement.index)) {
                version.ratios.insert(cell_name(cell), (comparison, *entry));
            }
        }
    }
    versions.into_values().collect()
}

/// In the order of the axes' names, so that runs agree however their specs list them.
fn cell_name(cell: &CellComparison) -> String {
    let mut axes: Vec<_> =
        cell.axes.iter().map(|(axis, value)| format!("{axis}={value}")).collect();
    axes.sort();
    if axes.is_empty() { "all".into() } else { axes.join(" ") }
}

fn ratios(heading: &str, versions: &[Version]) -> Markup {
    let cells: IndexSet<_> = versions.iter().flat_map(|version| version.ratios.keys()).collect();
    let cells: Vec<_> = cells.into_iter().collect();
    let starts_run = |at: usize| at == 0 || versions[at - 1].run.id != versions[at].run.id;
    html! {
        section.card {
            h2 { (heading) }
            div.scroll tabindex="0" { table.grid {
                thead {
                    tr {
                        td {}
                        @for group in versions.chunk_by(|a, b| a.run.id == b.run.id) {
                            @let Version { run, reference, .. } = group[0];
                            th.over.first scope="colgroup" colspan=(group.len()) {
                                a href=(links::run(&run.id)) { (run.host.as_deref().unwrap_or("run")) }
                                small { (parts::day(run.created)) ", base " (reference) }
                            }
                        }
                    }
                    tr {
                        th.words scope="col" { "cell" }
                        @for (at, version) in versions.iter().enumerate() {
                            th.first[starts_run(at)] scope="col" { (version.variant) }
                        }
                    }
                }
                tbody { @for cell in &cells { tr {
                    th.words scope="row" { (cell) }
                    @for (at, version) in versions.iter().enumerate() {
                        @let link = |cell| links::cell(&version.run.id, cell, &Options::default());
                        @match version.ratios.get(*cell) {
                            Some((_, entry)) => (grid::entry(entry, starts_run(at), Some(&link), false)),
                            None => td.first[starts_run(at)] {},
                        }
                    }
                } } }
            } }
            p.key.row.muted { (grid::key()) }
            div.charts.scripted {
                @for cells in cells.chunks(LINES_IN_A_CHART).take(MOST_CHARTS) {
                    (chart(heading, versions, cells).render())
                }
            }
            @if cells.len() > LINES_IN_A_CHART * MOST_CHARTS {
                p.muted.scripted { "The charts show the first " (LINES_IN_A_CHART * MOST_CHARTS) " cells." }
            }
        }
    }
}

fn chart(heading: &str, versions: &[Version], cells: &[&String]) -> Chart {
    let label = |version: &Version| match &version.run.host {
        Some(host) => format!("{} on {host}", version.variant),
        None => version.variant.to_owned(),
    };
    let series = cells.iter().enumerate().map(|(colour, cell)| {
        let points = (versions.iter().enumerate())
            .filter_map(|(x, version)| Some(Point::ratio(x, version.ratios.get(*cell)?.0)));
        Series { name: cell.to_string(), colour, dash: 0, points: points.collect() }
    });
    Chart {
        caption: heading.to_owned(),
        x_title: String::new(),
        categories: versions.iter().map(label).collect(),
        y: Scale::Ratio(None),
        series: series.collect(),
    }
}
