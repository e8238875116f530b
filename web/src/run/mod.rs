//! A run: its verdict first, then what a reader needs to check it and to post it.

mod actions;
mod charts;
mod controls;
mod extremes;
mod provenance;

pub use actions::confirm_deletion;

use crate::layout::{Page, Section, Visit};
use crate::links::View;
use crate::{grid, links, parts, reach};
use maud::{Markup, html};
use patchbench_model::RunResult;
use patchbench_model::farm::{RunState, RunView};
use patchbench_model::words::counted;
use patchbench_report::{Format, Grid, GridKind, Options, Report, Table};

pub struct RunDetails<'a> {
    pub run: &'a RunView,
    pub result: &'a RunResult,
    pub report: &'a Report,
    /// What `report` was made with.
    pub options: &'a Options,
    /// Why some options in the address were left out.
    pub options_problem: Option<&'a str>,
    /// The end of the log.
    pub log: &'a str,
}

impl RunDetails<'_> {
    fn view(&self) -> View {
        View::new(self.options, self.report.more_options())
    }
}

pub fn run(visit: &Visit, details: &RunDetails) -> String {
    let RunDetails { run, result, report, options_problem, .. } = details;
    let live = !run.state.has_ended();
    let measured = !report.tables.is_empty();
    let content = html! {
        div #heading .heading data-region { (heading(visit, run)) }
        div #status data-region { (status(run, report)) }
        div #view-notice data-region { @if measured { (parts::view_problem(*options_problem)) } }
        div #verdict data-region {
            @if measured || !report.failures.is_empty() || !report.warnings.is_empty() {
                section.card { (verdict(details)) }
            }
        }
        div #patch data-region { (reach::of_run(result, report)) }
        div #controls data-region { @if measured { (controls::view(details)) } }
        div #tables data-region { (tables(details)) }
        div #text data-region {
            @if measured {
                section.card.continues {
                    h2 { "As a mail" }
                    (parts::preformatted(Some("report-text"), None, &report.mail_body()))
                }
            }
        }
        div #mail data-region { @if measured { (controls::mail(details)) } }
        div #output data-region { (log(run, details.log)) }
        div #provenance data-region { (provenance::provenance(details)) }
    };
    let title = if live { format!("{}: {}", run.state, run.title) } else { run.title.clone() };
    Page { title: &title, section: Section::Runs, live }.render(visit, content)
}

fn heading(visit: &Visit, run: &RunView) -> Markup {
    html! {
        div {
            h1 { (run.title) }
            div.byline.muted {
                (parts::state(run))
                span {
                    @if run.pushed { "pushed by " } @else { "scheduled by " }
                    (run.owner) ", " (parts::ago(run.created, visit.now))
                }
                @if let Some(host) = &run.host { span { "on " (host) } }
                @if run.attempt > 1 { span { "attempt " (run.attempt) } }
                @if let Some(thread) = &run.thread {
                    a href=(links::thread(thread)) { "All runs of this thread" }
                }
                @for (at, sibling) in run.siblings.iter().filter(|id| **id != run.id).enumerate() {
                    a href=(links::run(sibling)) { "Other host " (at + 1) }
                }
            }
        }
        (actions::buttons(visit, run))
    }
}

fn status(run: &RunView, report: &Report) -> Markup {
    let is_news = |reason: &&String| report.failures.iter().all(|it| it.cause != **reason);
    html! {
        @if let Some(reason) = run.reason.as_ref().filter(is_news) {
            @let failed = run.state == RunState::Failed;
            div.notice.error[failed].warning[!failed] { p { (parts::with_code(&parts::sentence(reason))) } }
        }
        @if run.state == RunState::Queued {
            p.card {
                "Waiting for "
                a href="/agents" { @match &run.target { Some(name) => (name), None => "an agent" } }
                @if !run.labels.is_empty() { " with the labels " (run.labels.join(", ")) }
                " to measure " (counted(run.cells, "cell")) " on " (run.variants.join(", ")) "."
            }
        }
        @if let Some(progress) = &run.progress { div.card { (parts::progress(progress)) } }
    }
}

fn verdict(details: &RunDetails) -> Markup {
    let RunDetails { run, report, .. } = details;
    let download = |format| details.view().report(&run.id, format);
    html! {
        p.verdict { @if !run.state.has_ended() { span.badge.active { "so far" } " " } (report.summary) }
        (extremes::extremes(details))
        @for warning in &report.warnings { (parts::warning(warning)) }
        @for (at, failure) in report.failures.iter().enumerate() {
            div.notice.error {
                p { b { (failure.subject) " failed: " } (failure.cause) }
                @if !failure.log.is_empty() {
                    details id={ "failure-" (at) } open[report.tables.is_empty()] {
                        summary { "The end of its log" }
                        (parts::log(&format!("failure-log-{at}"), &failure.log))
                    }
                }
            }
        }
        div.row {
            @if !report.tables.is_empty() {
                (parts::copy_button("report-text", "Copy for email", "primary"))
                a.button href=(download(Format::Text)) { "Text" }
                a.button href=(download(Format::Markdown)) { "Markdown" }
                a.button href=(download(Format::Csv)) download { "CSV" }
            }
            a.button href={ (links::run(&run.id)) "/result" } download { "Result file" }
        }
    }
}

fn tables(details: &RunDetails) -> Markup {
    let RunDetails { run, report, options, .. } = details;
    let view = details.view();
    let link = |cell| view.cell(&run.id, cell);
    let extras = grid::Extras { link: Some(&link), intervals: options.intervals };
    html! {
        @for (at, table) in report.tables.iter().enumerate() {
            @let (caption, grids) = ratios_first(table);
            section.card {
                h2 { (table.heading) " " span.muted { (caption) } }
                div.grids { @for it in &grids { (grid::table(it, extras)) } }
                @for mean in &table.means { p { (mean.sentence()) } }
                p.key.row.muted {
                    (grid::key(&report.tables))
                    span { "Same is within " (report.margin) ". A figure opens its cell." }
                    (reach::key(grids.iter().flat_map(grid::entries)))
                }
                (charts::charts(report, table, &format!("table-{at}")))
            }
        }
        @if !report.steps.is_empty() {
            section.card {
                h2 { "Patch by patch" }
                dl { @for step in &report.steps {
                    dt { (step.variant) }
                    dd { code { (step.patch) } ": " (step.effect) }
                } }
            }
        }
    }
}

/// With the caption of the first grid, which speaks for those after it too.
fn ratios_first(table: &Table) -> (String, Vec<Grid>) {
    let mut grids = table.grids.clone();
    let caption = grids.first_mut().map(|grid| std::mem::take(&mut grid.caption));
    grids.sort_by_key(|grid| grid.kind == GridKind::Absolute);
    (caption.unwrap_or_default(), grids)
}

fn log(run: &RunView, log: &str) -> Markup {
    html! {
        @if !log.is_empty() {
            details #log-details .card open[!run.state.has_ended()] {
                summary { "Log" }
                (parts::log("log", log))
                a href={ (links::run(&run.id)) "/log" } { "The whole log" }
            }
        }
    }
}
