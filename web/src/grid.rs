//! Draws the grids that a report has laid out.

use maud::{Markup, html};
use patchbench_report::{Entry, Grid, Row, Table, Verdict, verdict_label};
use std::collections::HashMap;

const NOISE: char = '~';

/// Gives the address of a cell's page.
pub type CellLink<'a> = &'a dyn Fn(usize) -> String;

/// What each figure comes with.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    pub link: Option<CellLink<'a>>,
    pub intervals: bool,
}

/// Whether a column is the first of its group, which is set off by a line.
#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    First,
    Later,
}

pub fn table(grid: &Grid, extras: Extras) -> Markup {
    let starts_group: Vec<bool> =
        grid.groups.iter().flat_map(|group| (0..group.columns.len()).map(|at| at == 0)).collect();
    let columns = grid.groups.iter().flat_map(|group| &group.columns);
    let nested = grid.row_axes.len() > 1;
    html! {
        div.scroll tabindex="0" { table.grid {
            @if !grid.caption.is_empty() { caption { (grid.caption) } }
            thead {
                @if grid.groups.iter().any(|group| !group.label.is_empty()) { tr {
                    @for _ in &grid.row_axes { td {} }
                    @for group in &grid.groups {
                        th.over.first scope="colgroup" colspan=(group.columns.len()) { (group.label) }
                    }
                } }
                tr {
                    @for axis in &grid.row_axes { th scope="col" { (axis) } }
                    @for (column, first) in columns.zip(&starts_group) {
                        th.first[*first] scope="col" { (column) }
                    }
                }
            }
            @for rows in grid.rows.chunk_by(|_, row| !nested || row.repeated > 0) { tbody {
                @for row in rows { tr {
                    (labels(row))
                    @for (it, first) in row.entries.iter().zip(&starts_group) {
                        (entry(it, if *first { Column::First } else { Column::Later }, extras))
                    }
                } }
            } }
        } }
    }
}

fn labels(row: &Row) -> Markup {
    html! {
        @for (at, label) in row.labels.iter().enumerate() {
            th scope="row" {
                @if at < row.repeated { span.unseen { (label) } } @else { (label) }
            }
        }
    }
}

pub fn entry(entry: &Entry, column: Column, extras: Extras) -> Markup {
    let Extras { link, intervals } = extras;
    let words = entry.verdict.map(|verdict| verdict.to_string());
    let word = entry.verdict_word();
    let title = word.iter().chain(&entry.interval).cloned().collect::<Vec<_>>().join(" ");
    let class = words.as_deref().into_iter().chain((column == Column::First).then_some("first"));
    let class = class.collect::<Vec<_>>().join(" ");
    let content = html! {
        (entry.text)
        @if let Some(verdict) = entry.verdict {
            span.mark role="img" aria-label=[&word] { (if entry.is_noise() { NOISE } else { mark(verdict) }) }
        }
        @if let Some(reach) = &entry.reach { small { (reach) } }
        @if let Some(interval) = entry.shown_interval(intervals) { small { (interval) } }
    };
    let some = |text: String| Some(text).filter(|text| !text.is_empty());
    html! {
        td class=[some(class)] title=[some(title)] {
            @match link.zip(entry.cell) {
                Some((link, cell)) => a href=(link(cell)) { (content) },
                None => (content),
            }
        }
    }
}

fn mark(verdict: Verdict) -> char {
    match verdict {
        Verdict::Faster => '▲',
        Verdict::Slower => '▼',
        Verdict::Same => '=',
        Verdict::Unclear => '?',
        Verdict::Failed => '✕',
    }
}

pub fn entries(grid: &Grid) -> impl Iterator<Item = &Entry> {
    grid.rows.iter().flat_map(|row| &row.entries)
}

/// The entry of each ratio in a table, by its cell and its variant.
pub fn ratios(table: &Table) -> HashMap<(usize, usize), &Entry> {
    let entries = table.grids.iter().flat_map(entries);
    // A variant's ratio stands after its value, so it is the one that stays.
    entries.filter_map(|it| Some(((it.cell?, it.variant), it))).collect()
}

/// Explains the marks.
pub fn key<'a>(tables: impl IntoIterator<Item = &'a Table> + Clone) -> Markup {
    let cells = tables.clone().into_iter().flat_map(|table| &table.cells);
    let has_noise = cells.flat_map(|cell| &cell.variants).any(|it| it.is_noise());
    html! {
        @for verdict in Verdict::ALL {
            span class={ "badge " (verdict) } {
                span.mark aria-hidden="true" { (mark(*verdict)) } (verdict_label(tables.clone(), *verdict))
            }
        }
        @if has_noise {
            span.badge.unclear { span.mark aria-hidden="true" { (NOISE) } "noise in a control" }
        }
    }
}
