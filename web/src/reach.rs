//! What the cells ran of each variant's changed code.

use maud::{Markup, html};
use patchbench_model::RunResult;
use patchbench_model::words::counted;
use patchbench_report::Report;

pub fn of_run(report: &Report) -> Markup {
    html! {
        @if !report.reach.is_empty() {
            section #reach .card {
                h2 { "Reach" }
                dl { @for it in &report.reach { dt { (it.variant) } dd { (it.text) } } }
                p.muted { "In the tables, (3/16) means that 3 of 16 changed lines ran, and (?) that this is unknown." }
            }
        }
    }
}

pub fn of_cell(result: &RunResult, cell: usize) -> Markup {
    let evidence = result.evidence.iter().filter(|it| it.cell == cell);
    let known = evidence.filter_map(|it| {
        let changed = result.provenance.as_ref()?.builds[it.variant].changed.as_ref()?;
        Some((&result.design.variants[it.variant], changed, it.reach.as_ref()?))
    });
    let known: Vec<_> = known.collect();
    html! {
        @if !known.is_empty() {
            section #reach .card {
                h2 { "Reach" }
                div.grids { @for (variant, changed, reach) in known {
                    div.scroll tabindex="0" { table.grid {
                        caption { (variant) ": " (reach.lines) " of " (counted(reach.of, "changed line")) " ran" }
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
            }
        }
    }
}
