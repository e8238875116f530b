//! All follows and the latest bisections, above the forms that start them.

use super::form::{self, Refused};
use super::{bisection, follow_link};
use crate::layout::{Page, Section, Visit};
use crate::{links, parts};
use maud::html;
use patchbench_history::farm::{FollowPage, QueuedBisection};

pub fn list(
    visit: &Visit,
    page: &FollowPage,
    bisections: &[QueuedBisection],
    refused: Option<Refused>,
) -> String {
    let lists = html! {
        div #follows data-region {
            @if !page.follows.is_empty() {
                div.card.flush.scroll { table.list {
                    thead { tr { th { "Follows and histories" } th { "State" } th { "Commits" } th { "Started" } } }
                    tbody { @for follow in &page.follows { tr {
                        td.wide { a href=(follow_link(&follow.id)) { (follow.title) } }
                        td { span.badge.failed[follow.state() == "failing"] { (follow.state()) } }
                        td.muted data-label="Commits" { (follow.points) }
                        td.muted { (parts::ago(follow.created, visit.now)) }
                    } } }
                } }
            }
            @if let Some(next) = &page.next {
                p { a.button href=(links::with_query("/follows", [("cursor", next.as_str())])) { "Older →" } }
            }
            (bisection::table(visit, "Bisections", bisections))
        }
    };
    let forms = form::both(visit, refused);
    // A refused form goes first, where its problem is seen.
    let (first, second) = if refused.is_some() { (forms, lists) } else { (lists, forms) };
    let content = html! { div.heading { h1 { "Follows and bisections" } } (first) (second) };
    Page { title: "Follows", section: Section::Follows, live: refused.is_none() }
        .render(visit, content)
}
