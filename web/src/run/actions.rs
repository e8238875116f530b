//! The buttons that cancel, repeat and delete a run.

use crate::layout::{Page, Section, Visit};
use crate::{links, parts};
use maud::{Markup, html};
use patchbench_model::farm::RunView;
use patchbench_model::words::counted;

/// Each keeps its place in every state, so that the second half of a double click never meets another.
pub fn buttons(visit: &Visit, run: &RunView) -> Markup {
    let (page, has_ended) = (links::run(&run.id), run.state.has_ended());
    let post = |action: &str, label: &str, applies: bool| {
        html! {
            form method="post" action={ (page) "/" (action) } {
                (visit.csrf_input())
                button id=(action) data-once disabled[!applies] { (label) }
            }
        }
    };
    html! {
        div.row {
            @if visit.user.is_some() {
                @if !run.pushed {
                    (post("cancel", "Cancel", !has_ended && !run.stopping))
                    (post("rerun", "Repeat", has_ended))
                }
                form action={ (page) "/delete" } { button #delete disabled[!has_ended] { "Delete…" } }
            }
            a #again .button href={ "/new?from=" (run.id) } { "Run again with a new version" }
        }
    }
}

pub fn confirm_deletion(visit: &Visit, run: &RunView) -> String {
    let page = links::run(&run.id);
    let content = html! {
        form.card method="post" action={ (page) "/delete" } {
            h1 { "Delete this run?" }
            (visit.csrf_input())
            p { b { (run.title) } }
            p.muted { (parts::state(run)) " " (run.owner) ", " (parts::instant(run.created)) ", " (counted(run.trials, "trial")) }
            p {
                "Its samples, patches and log go for good, and links to it stop working. To keep a copy, first "
                a href={ (page) "/result" } download { "download its result file" } "."
            }
            div.row {
                a #keep .button href=(page) { "Keep it" }
                button #confirm .danger data-once { "Delete for good" }
            }
        }
    };
    Page { title: "Delete this run?", section: Section::Notice, live: false }.render(visit, content)
}
