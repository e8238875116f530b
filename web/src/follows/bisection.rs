//! A bisection's page, and its line in a list.

use super::{bisection_link, change, end_button, follow_link, no_agents, problem, repository};
use crate::layout::{Page, Section, Visit};
use crate::{parts, runs};
use maud::{Markup, html};
use patchbench_history::farm::QueuedBisection;
use patchbench_history::{Ending, Outcome};
use patchbench_model::farm::RunView;
use patchbench_report::Passage;

/// `runs` are those of its runs that still exist, newest first.
pub fn bisection(
    visit: &Visit,
    bisection: &QueuedBisection,
    runs: &[RunView],
    has_agents: bool,
) -> String {
    let (title, page) = (bisection.title(), bisection_link(&bisection.id));
    let has_run = |outcome: &&Outcome| runs.iter().any(|run| run.id == outcome.run);
    let content = html! {
        div #bisection data-region {
            div.heading {
                div {
                    h1 { (title) }
                    div.byline.muted {
                        span.badge { (state(bisection)) }
                        span { (repository(bisection.repository.as_deref())) }
                        span { "by " (bisection.owner) ", " (parts::ago(bisection.created, visit.now)) }
                        @if let Some(follow) = &bisection.follow { a href=(follow_link(follow)) { "Its follow" } }
                    }
                }
                @if bisection.ended.is_none() { (end_button(visit, &page)) }
                @if bisection.outcome.as_ref().filter(has_run).is_some() {
                    a.button href={ (page) "/mail" } { "As a mail" }
                }
            }
            @if !has_agents && bisection.ended.is_none() { (no_agents()) }
            @if let Some(text) = &bisection.problem { (problem(text)) }
            @if let Some(outcome) = &bisection.outcome {
                section.card { @for passage in outcome.passages() { @match passage {
                    Passage::Text(text) => p { (text) },
                    Passage::Lines(text) => (parts::preformatted(None, None, &text)),
                } } }
            } @else if bisection.ended.is_none() && bisection.runs.is_empty() {
                p { "It waits for an idle agent to list the commits." }
            }
            @if !runs.is_empty() { (runs::table(visit, "Its runs", runs)) }
        }
    };
    Page { title: &title, section: Section::Follows, live: bisection.ended.is_none() }
        .render(visit, content)
}

fn state(bisection: &QueuedBisection) -> &'static str {
    match (&bisection.outcome, bisection.runs.len()) {
        (Some(Outcome { culprit: Some(_), .. }), _) => "culprit found",
        (Some(outcome), _) => match outcome.ending {
            Ending::Failed => "failed",
            Ending::NoDifference if bisection.suspected.is_some() => "not confirmed",
            Ending::NoDifference => "no difference",
            Ending::Found => "narrowed",
            Ending::Spread => "spread",
            Ending::Unclear => "unclear",
        },
        _ if bisection.ended.is_some() => "stopped",
        (None, 0) => "waiting",
        (None, 1) => "confirming",
        (None, _) => "searching",
    }
}

/// Nothing, if there are none.
pub(super) fn table(visit: &Visit, title: &str, bisections: &[QueuedBisection]) -> Markup {
    html! {
        @if !bisections.is_empty() {
            div.card.flush.scroll { table.list {
                thead { tr { th { (title) } th { "State" } th { "Started" } } }
                tbody { @for it in bisections { tr {
                    td.wide {
                        a href=(bisection_link(&it.id)) { (it.title()) }
                        (details(it))
                    }
                    td { span.badge { (state(it)) } }
                    td.muted { (parts::ago(it.created, visit.now)) }
                } } }
            } }
        }
    }
}

fn details(bisection: &QueuedBisection) -> Markup {
    html! {
        @match (bisection.confirmed(), &bisection.suspected) {
            (Some(outcome), _) if outcome.steps.is_empty() => @for whole in outcome.whole.iter() { div { (change(whole)) } },
            (Some(outcome), _) => @for step in &outcome.steps {
                div { (change(&step.change)) ", from " code { (step.from.short()) } " to " code title=(step.to.id) { (step.to.short()) } }
            },
            (None, Some(seen)) => div.muted { "Seen in one run: " (seen.series.cell) ": " (seen) },
            (None, None) => {},
        }
    }
}
