//! The page of a follow or a history: its steps, its charts and its commits.

use super::{
    bisection, change, charts, commit, end_button, follow_link, no_agents, problem, repository,
};
use crate::layout::{Page, Section, Visit};
use crate::{links, parts};
use maud::{Markup, html};
use patchbench_history::Point;
use patchbench_history::farm::{Branch, FollowDetails};
use patchbench_model::words::counted;

/// In one line of the table of commits.
const CHANGES_SHOWN: usize = 3;

pub fn follow(visit: &Visit, details: &FollowDetails, has_agents: bool) -> String {
    let FollowDetails { follow, first, shown, bisections } = details;
    let (page, is_history) = (follow_link(&follow.id), follow.branch.is_none());
    let end = first + shown.len() as u64;
    let content = html! {
        div #follow data-region {
            div.heading {
                div {
                    h1 { (follow.title) }
                    div.byline.muted {
                        span.badge { (follow.state()) }
                        @if let Some(branch) = &follow.branch { (byline(visit, branch)) }
                        span { (counted(follow.points as usize, "commit")) }
                        span { "by " (follow.owner) ", " (parts::ago(follow.created, visit.now)) }
                    }
                }
                @if !is_history { a.button href={ (page) "/feed" } type="application/atom+xml" { "Atom feed" } }
                @if follow.ended.is_none() { (end_button(visit, &page)) }
            }
            @if let Some(branch) = follow.branch.as_ref().filter(|_| follow.ended.is_none()) {
                @if !has_agents { (no_agents()) }
                @if let Some(text) = &branch.problem { (problem(text)) }
                @else if branch.checked.is_none() { p { "It waits for an idle agent to look at the branch." } }
            }
            (bisection::table(visit, "Steps", bisections))
            (steps_of_history(shown))
        }
        div #charts data-region { (charts::of(shown, is_history)) }
        div #points data-region {
            @if !shown.is_empty() {
                div.card.flush.scroll { table.list {
                    thead { tr { th { "Commit" } th { "Against" } th { "Committed" } } }
                    tbody { @for point in shown.iter().rev() { (row(point)) } }
                } }
            }
            div.row {
                @if end < follow.points { a.button href=(page) { "← Latest" } }
                @if *first > 0 { a.button href={ (page) "?before=" (first) } { "Older →" } }
            }
        }
    };
    let live = follow.ended.is_none() || bisections.iter().any(|it| it.ended.is_none());
    Page { title: &follow.title, section: Section::Follows, live }.render(visit, content)
}

fn byline(visit: &Visit, branch: &Branch) -> Markup {
    html! {
        span { code { (branch.name) } " of " (repository(branch.repository.as_deref())) ", every " (branch.every) }
        @if let Some(checked) = branch.checked { span { "last looked " (parts::ago(checked, visit.now)) } }
        @if let Some(run) = &branch.run { a href=(links::run(run)) { "The current run" } }
    }
}

fn steps_of_history(points: &[Point]) -> Markup {
    let steps = Vec::from_iter(points.iter().rev().filter(|point| !point.steps.is_empty()));
    html! {
        @if !steps.is_empty() {
            div.card.flush.scroll { table.list {
                thead { tr { th { "Steps, each confirmed by a fresh run" } } }
                tbody { @for point in steps { tr { td.wide {
                    a href=[point.step_run.as_ref().map(links::run)] { "Up to " (commit(&point.commit)) }
                    @for step in &point.steps { div { (change(step)) } }
                } } } }
            } }
        }
    }
}

fn row(point: &Point) -> Markup {
    let (comparison, differences) = (&point.comparison, point.comparison.differences());
    html! {
        tr {
            td.wide {
                a href=(links::run(&comparison.run)) { (commit(&point.commit)) }
                @for it in differences.iter().take(CHANGES_SHOWN) { div { (change(it)) } }
                @if differences.len() > CHANGES_SHOWN { div.muted { "and " (differences.len() - CHANGES_SHOWN) " more" } }
                @if differences.is_empty() && !comparison.changes.is_empty() && !point.is_anchor() {
                    div.muted { "No clear change" }
                }
                @if !comparison.warnings.is_empty() { div.muted { "Warnings: " (comparison.warnings.join(", ")) } }
                @for cause in comparison.failure.iter().chain(&point.step_failure) {
                    div { span.badge.failed { "failed" } " " (cause) }
                }
            }
            td.muted data-label="Against" {
                @if point.is_anchor() { "itself" } @else { code { (format!("{:.10}", point.against)) } }
            }
            td.muted { (point.commit.day()) }
        }
    }
}
