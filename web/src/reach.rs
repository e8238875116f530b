//! What the cells ran of each variant's changed code.

use crate::diff;
use maud::{Markup, html};
use patchbench_model::RunResult;
use patchbench_model::words::counted;
use patchbench_report::{Entry, Report};

pub fn of_run(result: &RunResult, report: &Report) -> Markup {
    let index = |name: &str| result.design.variants.iter().position(|it| it == name);
    let mut room = diff::MOST_LINES;
    html! {
        @if !report.reach.is_empty() {
            section #reach .card {
                h2 { "The patch, and the lines that ran" }
                @for (at, it) in report.reach.iter().enumerate() {
                    p { b { (it.variant) ": " } (it.text) }
                    @if let Some(variant) = index(&it.variant) {
                        // The last is as a rule the newest version.
                        @let is_open = at + 1 == report.reach.len();
                        (diff::of_variant(result, variant, None, is_open, &mut room))
                    }
                }
            }
        }
    }
}

/// Explains the counts of lines, where these entries have any.
pub fn key<'a>(mut entries: impl Iterator<Item = &'a Entry>) -> Markup {
    html! {
        @if entries.any(|entry| entry.reach.is_some()) {
            span { "(3/16) means that 3 of 16 changed lines ran, and (?) that this is unknown." }
        }
    }
}

pub fn of_cell(result: &RunResult, cell: usize) -> Markup {
    let evidence = result.evidence.iter().filter(|it| it.cell == cell);
    let known = evidence.filter_map(|it| {
        let changed = result.provenance.as_ref()?.builds[it.variant].changed.as_ref()?;
        Some((it.variant, changed, it.reach.as_ref()?))
    });
    let known: Vec<_> = known.collect();
    let mut room = diff::MOST_LINES;
    html! {
        @if !known.is_empty() {
            section #reach .card {
                h2 { "Reach" }
                div.grids { @for (variant, changed, reach) in &known {
                    div.scroll tabindex="0" { table.grid {
                        caption { (result.design.variants[*variant]) ": " (reach.lines) " of " (counted(reach.of, "changed line")) " ran" }
                        thead { tr {
                            th scope="col" { "changed function" }
                            th scope="col" { "busiest changed line, per second" }
                        } }
                        tbody { @for (index, function) in changed.functions.iter().enumerate() { tr {
                            th scope="row" title=(function.file) { (function.name) }
                            td { @match reach.functions.get(&index) {
                                Some(per_second) => (per_second),
                                None if function.is_partly_counted => "unknown",
                                None => "0",
                            } }
                        } } }
                    } }
                } }
                @for (variant, ..) in &known { (diff::of_variant(result, *variant, Some(cell), false, &mut room)) }
            }
        }
    }
}
