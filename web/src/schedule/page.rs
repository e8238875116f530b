//! The schedule form as a whole. Only the patch is in plain view, and the rest unfolds.

use super::widgets::{Widgets, button};
use crate::layout::{Page, Section, Visit};
use crate::{follows, parts};
use maud::{Markup, html};
use patchbench_form::Form;
use patchbench_form::names::{ACTION, CARRIED, TOML};
use patchbench_model::farm::AgentView;
use patchbench_model::limits;

pub fn page(visit: &Visit, form: &Form, agents: &[AgentView]) -> String {
    let widgets = Widgets { form };
    let content = html! {
        div.heading { h1 { "Schedule a run" } }
        p #restored .notice.active hidden {
            "What you entered in this tab is back. "
            button #start-over .small type="button" { "Start over" }
        }
        form #schedule .schedule method="post" action="/new" enctype="multipart/form-data"
            data-most-files=(limits::ARCHIVE_FILES) data-most-bytes=(limits::UPLOAD_BYTES) {
            (visit.csrf_input())
            input type="hidden" name=(CARRIED) value=(form.carried());
            // Enter presses a form's first button, which must neither remove nor schedule.
            button hidden name=(ACTION) value="preview" {}
            div {
                section.card { h2 { "The patch" } (widgets.variants()) h3 { "Compare with" } (widgets.base()) }
                (widgets.workloads())
                (widgets.options(agents))
                (widgets.spec())
            }
            aside.card { (widgets.summary()) }
        }
        details #along-commits .along-commits {
            summary { "Bisect a change, or follow a branch" }
            (follows::start_forms(visit, None))
        }
    };
    Page { title: "Schedule a run", section: Section::Schedule, live: false }.render(visit, content)
}

impl Widgets<'_> {
    fn spec(&self) -> Markup {
        let is_loading = self.uses("", &[TOML]);
        html! { details #as-spec .card open[is_loading] {
            summary { "bench.toml" span.muted { "See what will run, download it, or paste a spec" } }
            div #spec data-derived { (parts::preformatted(Some("spec-text"), None, &self.form.toml())) }
            div.row {
                (parts::copy_button("spec-text", "Copy", "small"))
                (button("download", "Download it with its files", "small"))
            }
            details #load open[is_loading] {
                summary { "Fill in the form from a bench.toml" }
                div.fields { (self.area(TOML, "Paste it here, then drop the files that it names", 8, "")) }
                p { (button("load toml", "Fill in the form", "small")) }
            }
        } }
    }
}
