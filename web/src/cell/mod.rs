//! One cell of a run: every metric, every round and the evidence.

mod metrics;

use crate::chart::{Chart, Point, Scale, Series, figure};
use crate::layout::{Page, Section, Visit};
use crate::links::View;
use crate::{grid, links, parts, reach, time_series};
use maud::{Markup, html};
use patchbench_model::words::{counted, metric_label};
use patchbench_model::{Metric, Outcome, RunResult, Status, Trial};
use patchbench_report::{CellEvidence, MoreOptions, Options, Report};
use std::collections::{BTreeMap, BTreeSet};

/// The result file has the rest.
const MOST_ROUNDS_LISTED: usize = 500;

pub struct CellDetails<'a> {
    pub result: &'a RunResult,
    /// An index into the result's cells.
    pub cell: usize,
    /// Together they cover the cell's metrics, in the `versions` style.
    pub reports: &'a [Report],
    /// The view of the run that led here.
    pub options: &'a Options,
}

pub fn cell(visit: &Visit, details: &CellDetails) -> String {
    cell_in_view(visit, details, &MoreOptions::default(), None)
}

/// `more` is the rest of the run's view, and `problem` says why some options were left out.
pub fn cell_in_view(
    visit: &Visit,
    details: &CellDetails,
    more: &MoreOptions,
    problem: Option<&str>,
) -> String {
    let CellDetails { result, cell, reports, options } = *details;
    let name = result.design.cells[cell].to_string();
    let trials: Vec<_> = result.trials.iter().filter(|trial| trial.cell == cell).collect();
    let evidence = reports.iter().flat_map(|it| &it.evidence).find(|it| it.cell == cell);
    let view = View::new(options, more);
    let link = |cell| view.cell(&result.id, cell);
    let live = result.status == Status::Unfinished;
    let content = html! {
        div #heading .heading data-region {
            div {
                h1 { (name) }
                div.byline.muted {
                    @if live { span.badge.active { "so far" } }
                    span { "A cell of " a href=(view.run(&result.id)) { (result.title) } }
                }
            }
            nav.row aria-label="Cells" {
                @if cell > 0 { a.button href=(link(cell - 1)) rel="prev" { "← Previous" } }
                @if cell + 1 < result.design.cells.len() {
                    a.button href=(link(cell + 1)) rel="next" { "Next →" }
                }
            }
        }
        (parts::view_problem(problem))
        div #notices data-region { (failures(result, &trials)) (warnings(details)) }
        div #samples data-region {
            @if trials.is_empty() {
                p.card.empty { "This cell has not been measured." }
            } @else {
                (metrics::metrics(details))
                (rounds(details, &trials))
                (time_series::of_cell(result, cell))
            }
        }
        div #observations data-region {
            (reach::of_cell(result, cell))
            @if let Some(evidence) = evidence { (observations(evidence)) }
            (flame_graphs(details))
            (settings(details))
        }
    };
    Page { title: &name, section: Section::Runs, live }.render(visit, content)
}

/// Those of the run's page that bear on this cell.
fn warnings(details: &CellDetails) -> Markup {
    let all = details.reports.iter().take(1).flat_map(|report| &report.warnings);
    html! { @for warning in all.filter(|it| it.concerns(details.cell)) { (parts::warning(warning)) } }
}

fn failures(result: &RunResult, trials: &[&Trial]) -> Markup {
    let mut told = BTreeSet::new();
    html! {
        @for (at, trial) in trials.iter().enumerate() {
            @if let Outcome::Failed(failure) = &trial.outcome {
                @if told.insert((trial.variant, &failure.cause)) {
                    div.notice.error {
                        p {
                            b { (result.design.variants[trial.variant]) " failed in round " (trial.round) ": " }
                            (failure.cause)
                        }
                        @if !failure.log.is_empty() { (parts::log(&format!("log-{at}"), &failure.log)) }
                    }
                }
            }
        }
    }
}

fn sample(trial: &Trial, metric: &Metric) -> Option<f64> {
    match &trial.outcome {
        Outcome::Samples(samples) => samples.get(&metric.name).copied(),
        Outcome::Failed(_) => None,
    }
}

fn rounds(details: &CellDetails, trials: &[&Trial]) -> Markup {
    let design = &details.result.design;
    let workload =
        design.workloads.iter().filter(|it| it.name == design.cells[details.cell].workload);
    let metrics: Vec<_> = (workload.flat_map(|workload| &workload.metrics))
        .filter(|metric| trials.iter().any(|trial| sample(trial, metric).is_some()))
        .collect();
    let mut rounds: BTreeMap<u32, BTreeMap<usize, &Trial>> = BTreeMap::new();
    for trial in trials {
        rounds.entry(trial.round).or_default().insert(trial.variant, trial);
    }
    let modes: BTreeSet<_> = trials.iter().filter_map(|trial| trial.mode).collect();
    let chart = |metric: &Metric| {
        let series = design.variants.iter().enumerate().map(|(variant, name)| {
            let points = rounds.iter().map(|(round, trials)| {
                Point::value(
                    *round as usize,
                    trials.get(&variant).and_then(|it| sample(it, metric)),
                )
            });
            Series { name: name.clone(), colour: variant, dash: 0, points: points.collect() }
        });
        Chart {
            caption: format!("{}: {} by round", design.cells[details.cell], metric.name),
            x_title: "round".into(),
            categories: Vec::new(),
            joined: true,
            y: Scale::Spread(metric.unit.clone()),
            series: series.collect(),
        }
    };
    html! {
        section.card {
            h2 {
                (counted(rounds.len(), "round"))
                @for mode in modes { " " span.badge.muted { (mode) } }
            }
            div.charts.scripted { @for metric in &metrics { (chart(metric).render()) } }
            details #sample-list {
                summary { "The samples" }
                div.scroll tabindex="0" { table.grid {
                    thead {
                        tr {
                            td {}
                            @for metric in &metrics {
                                th.over.first scope="colgroup" colspan=(design.variants.len()) {
                                    (metric_label(&metric.name, &metric.unit))
                                }
                            }
                        }
                        tr {
                            th scope="col" { "round" }
                            @for _ in &metrics { @for (at, name) in design.variants.iter().enumerate() {
                                th.first[at == 0] scope="col" { (name) }
                            } }
                        }
                    }
                    tbody { @for (round, trials) in rounds.iter().take(MOST_ROUNDS_LISTED) { tr {
                        th scope="row" { (round) }
                        @for metric in &metrics { @for variant in 0..design.variants.len() {
                            td.first[variant == 0] { (sample_text(trials.get(&variant).copied(), metric)) }
                        } }
                    } } }
                } }
                @if rounds.len() > MOST_ROUNDS_LISTED { p.muted { "The result file has the later rounds." } }
            }
        }
    }
}

fn sample_text(trial: Option<&Trial>, metric: &Metric) -> String {
    match trial {
        Some(Trial { outcome: Outcome::Failed(_), .. }) => "failed".into(),
        _ => trial.and_then(|trial| sample(trial, metric)).map_or("-".into(), figure),
    }
}

fn observations(evidence: &CellEvidence) -> Markup {
    html! {
        section.card {
            h2 { "Evidence" }
            div.grids { @for it in &evidence.grids { (grid::table(it, grid::Extras::default())) } }
            @for difference in &evidence.plans {
                h3 { "The plans differ for " code { (difference.query) } }
                div.grids { @for (variant, plan) in &difference.plans {
                    div { span.muted { (variant) } (parts::preformatted(None, None, plan)) }
                } }
            }
        }
    }
}

/// Each is an image, so that it can run no script, and a link, since only then frames name themselves.
fn flame_graphs(details: &CellDetails) -> Markup {
    let CellDetails { result, cell, reports, .. } = *details;
    let names = &result.design.variants;
    let profiled: BTreeSet<_> = (result.evidence.iter())
        .filter(|evidence| evidence.cell == cell && !evidence.profile.is_empty())
        .map(|evidence| evidence.variant)
        .collect();
    let reference = (profiled.iter().copied())
        .find(|variant| reports.iter().any(|report| report.reference == names[*variant]));
    let graph = |title: String, query: String| {
        let address = format!("{}/cells/{cell}/flame.svg?{query}", links::run(&result.id));
        html! {
            summary { (title) }
            div.scroll { a href=(address) { img.flame src=(address) alt={ "Flame graph: " (title) } loading="lazy"; } }
        }
    };
    html! {
        @if !profiled.is_empty() {
            section.card {
                h2 { "Flame graphs" }
                p.muted { "Open a graph to point at its frames." }
                @if let Some(reference) = reference {
                    @for variant in profiled.iter().filter(|variant| **variant != reference) {
                        @let title = format!("{} against {}", names[*variant], names[reference]);
                        details id={ "flame-change-" (variant) } open { (graph(title, format!("variant={variant}&against={reference}"))) }
                    }
                }
                @for variant in &profiled {
                    details id={ "flame-" (variant) } { (graph(names[*variant].clone(), format!("variant={variant}"))) }
                }
            }
        }
    }
}

fn settings(details: &CellDetails) -> Markup {
    let result = details.result;
    let applied = result.settings.iter().filter(|it| it.cell == details.cell);
    let applied: BTreeMap<_, _> =
        applied.filter(|it| !it.settings.is_empty()).map(|it| (it.variant, &it.settings)).collect();
    html! {
        @if !applied.is_empty() {
            section.card {
                h2 { "Settings, as each node reported them" }
                dl { @for (variant, settings) in applied {
                    dt { (result.design.variants[variant]) }
                    dd { @for (name, value) in settings { code { (name) "=" (value) } " " } }
                } }
            }
        }
    }
}
