//! The pages of follows, histories and bisections.

mod bisection;
mod charts;
mod feed;
mod follow;
mod form;
mod list;

pub use bisection::bisection;
pub use feed::feed;
pub use follow::follow;
pub(crate) use form::both as start_forms;
pub use form::{Refused, StartForm};
pub use list::list;

use crate::layout::Visit;
use crate::parts;
use maud::{Markup, html};
use patchbench_history::{Change, Commit};
use patchbench_model::RunId;

pub fn follow_link(id: &RunId) -> String {
    format!("/follows/{id}")
}

pub fn bisection_link(id: &RunId) -> String {
    format!("/bisections/{id}")
}

fn commit(commit: &Commit) -> Markup {
    html! { code title=(commit.id) { (commit.short()) } " " (commit.subject) }
}

fn change(change: &Change) -> Markup {
    let class = match change.verdict.as_str() {
        "faster" | "better" => "faster",
        "slower" | "worse" => "slower",
        _ => "unclear",
    };
    html! { span class={ "badge " (class) } { (change.verdict) } " " (change.series.cell) ": " (change) }
}

fn problem(text: &str) -> Markup {
    html! { p.notice.warning { (parts::with_code(&parts::sentence(text))) } }
}

fn no_agents() -> Markup {
    html! { p.notice.warning { "No " a href="/agents" { "agent" } " is connected, so nothing is measured." } }
}

fn end_button(visit: &Visit, page: &str) -> Markup {
    html! {
        @if visit.user.is_some() {
            form method="post" action={ (page) "/end" } { (visit.csrf_input()) button data-once { "End" } }
        }
    }
}

/// An address may hold a password.
fn repository(address: Option<&str>) -> String {
    match address.map(|address| (address, address.split_once("://"))) {
        None => "upstream".into(),
        Some((address, None)) => address.into(),
        Some((_, Some((scheme, rest)))) => {
            let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            format!("{scheme}://{}{path}", host.rsplit('@').next().unwrap_or(host))
        }
    }
}
