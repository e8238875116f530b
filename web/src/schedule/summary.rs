//! What the form would run, above the button that runs it.

use super::widgets::{Widgets, button};
use maud::{Markup, html};
use patchbench_form::names::{ACTION, WHOLE};
use patchbench_model::words::{counted, rough_time};
use patchbench_model::{Plan, Source, Stop};

const MOST_NAMED: usize = 4;

fn base(plan: &Plan) -> &str {
    match &plan.source {
        Source::Release { version } if plan.name_base_by_version => version,
        _ => &plan.variants[0].name,
    }
}

fn listed(names: &[&str], noun: &str) -> String {
    if names.len() > MOST_NAMED { counted(names.len(), noun) } else { names.join(", ") }
}

impl Widgets<'_> {
    pub(super) fn summary(&self) -> Markup {
        let to_mend = self.form.problem_count();
        html! {
            div #summary data-derived {
                h2 { "This run" }
                @if let Some(plan) = self.form.plan() { (self.facts(plan)) }
                @if to_mend > 0 {
                    p.notice.error { (counted(to_mend, "thing")) " to mend, marked ✕ in the form." }
                }
            }
            (self.problem(WHOLE))
            p #trouble .problem role="alert" {}
            p #uploading .notice.active role="status" hidden {}
            // The style sheet shows one of the two, by whether a workload is chosen.
            (button("review", "Review", "primary"))
            (button("schedule", "Schedule", "primary"))
            noscript { button name=(ACTION) value="preview" { "Check and count" } }
        }
    }

    fn facts(&self, plan: &Plan) -> Markup {
        let variants = Vec::from_iter(plan.variants[1..].iter().map(|it| it.name.as_str()));
        let is_bound = matches!(plan.measure.stop, Stop::Precision { .. }) || plan.measure.hunt;
        html! {
            dl {
                dt { "Base" } dd #base-name { (base(plan)) }
                dt { "Variants" }
                dd #variant-names { @if self.form.has_comparison() { (listed(&variants, "variant")) } @else { "none yet" } }
                dt { "Workloads" }
                @if self.form.is_review() {
                    dd #workload-names { "those that run the changed lines" }
                } @else {
                    dd #workload-names { (listed(&self.form.workload_names(), "workload")) }
                    dt { "Cells" } dd #cells { @if plan.measure.hunt { "the best and worst of " } (plan.cell_count()) }
                }
                dt { "Measuring" }
                dd #estimate {
                    @if is_bound { "up to " } @else { "about " }
                    (rough_time(plan.estimated_time().as_secs()))
                }
            }
            p.muted { "Building comes on top: minutes for a new base, seconds for a small patch." }
        }
    }
}
