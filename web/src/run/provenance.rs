//! What exactly a run measures, where and how.

use super::RunDetails;
use crate::{links, parts};
use maud::{Markup, html};

pub fn provenance(details: &RunDetails) -> Markup {
    let RunDetails { run, result, report, .. } = details;
    let variants = result.plan.iter().flat_map(|plan| &plan.variants).enumerate();
    let patched: Vec<_> = variants.filter(|(_, variant)| !variant.patches.is_empty()).collect();
    html! {
        section.card {
            h2 { "Provenance" }
            dl {
                @for fact in &report.footer { dt { (fact.label) } dd { (fact.text) } }
                @if let Some(command) = &report.command { dt { "repeat with" } dd { code { (command) } } }
                @if !patched.is_empty() {
                    dt { "read the patches" }
                    dd { @for (index, variant) in patched { div {
                        (result.design.variants[index]) ":"
                        @for (at, patch) in variant.patches.iter().enumerate() {
                            " " a href={ (links::run(&run.id)) "/patches/" (index) "/" (at) } { (patch.name) }
                        }
                    } } }
                }
            }
            @for (at, check) in result.checks.iter().enumerate().filter(|(_, it)| !it.passed) {
                details id={ "check-" (at) } {
                    summary { "Why make check failed on " (result.design.variants[check.variant]) }
                    (parts::log(&format!("check-log-{at}"), &check.log))
                }
            }
            @if let Some(spec) = &result.spec {
                details #spec { summary { "bench.toml" } (parts::preformatted(None, None, spec)) }
            }
        }
    }
}
