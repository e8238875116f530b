//! The worst and the best cells of all tables, which a reviewer wants first.

use super::RunDetails;
use crate::grid::{self, Column, Extras};
use crate::parts;
use maud::{Markup, html};
use patchbench_report::{Entry, Report, Style, Table, Verdict};

const MOST_SHOWN: usize = 3;

/// One variant on one cell, with a verdict of faster or slower.
struct Claim<'a> {
    table: &'a Table,
    cell: usize,
    variant: &'a str,
    /// How far its ratio is from 1, as a logarithm.
    size: f64,
    entry: &'a Entry,
}

/// The largest first. Noise is no claim, so an unclear cell or a control is never among them.
fn claims(report: &Report, verdict: Verdict) -> Vec<Claim<'_>> {
    let mut claims = Vec::new();
    for table in &report.tables {
        let entries = grid::ratios(table);
        for cell in &table.cells {
            for it in cell.variants.iter().filter(|it| it.verdict == verdict && !it.control) {
                let Some(entry) = entries.get(&(cell.cell, it.measurement.index)) else { continue };
                // A change from or to zero has no ratio, and is larger than any.
                let size = it.ratio.map_or(f64::INFINITY, |ratio| ratio.ln().abs());
                let variant = &it.measurement.variant;
                claims.push(Claim { table, cell: cell.cell, variant, size, entry });
            }
        }
    }
    claims.sort_by(|one, other| other.size.total_cmp(&one.size));
    claims
}

pub fn extremes(details: &RunDetails) -> Markup {
    let RunDetails { run, result, report, .. } = details;
    let view = details.view();
    let sides = [("Worst", "worse", Verdict::Slower), ("Best", "better", Verdict::Faster)]
        .map(|(title, word, verdict)| (title, word, claims(report, verdict)));
    let has_claims = sides.iter().any(|(.., claims)| !claims.is_empty());
    let row = |claim: &Claim| {
        let Table { metric, better, style, .. } = claim.table;
        // Tables of several styles meet here, so each figure says what it is.
        let is_ratio = *style != Style::Diff && claim.size.is_finite();
        let relation = if is_ratio { "in % of" } else { "against" };
        html! {
            tr {
                th scope="row" {
                    a href=(view.cell(&run.id, claim.cell)) { (result.design.cells[claim.cell]) }
                    small.muted { (claim.variant) ": " (metric) " " (relation) " " (report.reference) ", " (better) " is better" }
                }
                (grid::entry(claim.entry, Column::Later, Extras { link: None, intervals: true }))
            }
        }
    };
    html! {
        @if has_claims && result.design.cells.len() > 1 {
            div #extremes { @for (title, word, claims) in &sides {
                section id=(title.to_lowercase()) {
                    h2 {
                        (title) " cells "
                        @if claims.len() > MOST_SHOWN { span.muted { (MOST_SHOWN) " of the " (claims.len()) " that are " (word) } }
                    }
                    @if claims.is_empty() {
                        p.muted { "No cell was shown to be " (word) "." }
                    } @else {
                        table.grid { tbody { @for claim in claims.iter().take(MOST_SHOWN) { (row(claim)) } } }
                    }
                }
            } }
        }
        @if let Some(hunt) = &report.hunt {
            section #hunt {
                @for (at, extreme) in hunt.extremes.iter().enumerate() {
                    @match &extreme.code {
                        Some(code) => details id={ "extreme-" (at) } open[at == 0] {
                            summary { (extreme.sentence) }
                            (parts::preformatted(None, None, code))
                        },
                        None => p { (extreme.sentence) },
                    }
                }
                p.muted { (hunt.text) }
            }
        }
    }
}
