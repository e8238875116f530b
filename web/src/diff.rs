//! A variant's diff from the base, with a mark on each line whose executions were counted.

use crate::links;
use maud::{Markup, html};
use patchbench_model::RunResult;
use patchbench_model::reach::{ChangedCode, Reach};
use patchbench_model::words::counted;
use std::collections::{BTreeMap, BTreeSet};

/// Of all the diffs on one page.
pub const MOST_LINES: usize = 5000;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    /// In so many cells.
    Ran(usize),
    NotRun,
    /// Its function is inlined in files that are not counted.
    Unknown,
}

impl Mark {
    fn render(self) -> Markup {
        let (class, sign, words) = match self {
            Self::Ran(cells) => ("ran", '●', format!("ran in {}", counted(cells, "cell"))),
            Self::NotRun => ("not-run", '○', "did not run".into()),
            Self::Unknown => ("unknown", '?', "unknown whether it ran".into()),
        };
        html! { span class=(class) role="img" title=(words) aria-label=(words) { (sign) } }
    }
}

struct Line<'a> {
    class: &'static str,
    /// In the variant's file.
    number: Option<u32>,
    text: &'a str,
}

fn lines(hunks: &str) -> Vec<Line<'_>> {
    let mut next: Option<u32> = None;
    let mut lines = Vec::new();
    for text in hunks.lines() {
        let class = match text.chars().next() {
            Some('@') => "hunk",
            Some('-') => "removed",
            Some('+') => "added",
            _ => "context",
        };
        let number = next.filter(|_| matches!(class, "added" | "context"));
        if class == "hunk" {
            next = text.split(['+', ',']).nth(2).and_then(|start| start.parse().ok());
        } else if let Some(number) = number {
            next = number.checked_add(1);
        }
        lines.push(Line { class, number, text });
    }
    lines
}

/// By file and line. There are none until some cell's reach is known.
fn marks<'a>(changed: &'a ChangedCode, cells: &[&Reach]) -> BTreeMap<(&'a str, u32), Mark> {
    let mut marks = BTreeMap::new();
    for (index, function) in changed.functions.iter().enumerate().filter(|_| !cells.is_empty()) {
        for line in &function.lines {
            let ran = cells.iter().filter_map(|cell| cell.lines_run.get(&index));
            let mark = match ran.filter(|lines| lines.contains(line)).count() {
                0 if function.is_partly_counted => Mark::Unknown,
                0 => Mark::NotRun,
                cells => Mark::Ran(cells),
            };
            marks.insert((&*function.file, *line), mark);
        }
    }
    marks
}

/// The marks speak for `cell`, or else for all cells. Each file that is shown takes its lines from `room`.
pub fn of_variant(
    result: &RunResult,
    variant: usize,
    cell: Option<usize>,
    is_open: bool,
    room: &mut usize,
) -> Markup {
    let build = result.provenance.as_ref().and_then(|it| it.builds.get(variant));
    let changed = build.and_then(|it| it.changed.as_ref());
    let Some(changed) = changed.filter(|it| !it.hunks.is_empty()) else { return html! {} };
    let evidence = result.evidence.iter();
    let own =
        evidence.filter(|it| it.variant == variant && cell.is_none_or(|cell| cell == it.cell));
    let cells = Vec::from_iter(own.filter_map(|it| it.reach.as_ref()));
    let marks = marks(changed, &cells);

    let mut files = Vec::new();
    for (file, hunks) in &changed.hunks {
        if let Some(left) = room.checked_sub(hunks.lines().count()) {
            *room = left;
            files.push((file.as_str(), lines(hunks)));
        }
    }
    let shown = files
        .iter()
        .flat_map(|(file, lines)| lines.iter().filter_map(|it| Some((*file, it.number?))));
    let shown = BTreeSet::from_iter(shown);
    let elsewhere = marks.keys().filter(|place| !shown.contains(*place)).count();
    let other_files = changed.files.saturating_sub(files.len());
    let patches = result.plan.iter().flat_map(|plan| &plan.variants[variant].patches);
    let scope = match (cell, cells.len()) {
        (Some(_), _) => "this cell, and ○ did not".to_owned(),
        (None, 1) => "the one cell that was counted, and ○ did not".to_owned(),
        (None, cells) => format!("some of the {cells} cells that were counted, and ○ in none"),
    };
    html! {
        details.diff id={ "diff-" (variant) } open[is_open] {
            summary { "The diff of " (result.design.variants[variant]) }
            @if !files.is_empty() {
                div.scroll tabindex="0" { table { @for (file, lines) in &files { tbody {
                    tr { th colspan="3" scope="rowgroup" { (file) } }
                    @for line in lines { tr class=(line.class) {
                        td { @if let Some(number) = line.number { (number) } }
                        td { @if let Some(mark) = line.number.and_then(|it| marks.get(&(*file, it))) { (mark.render()) } }
                        td { (line.text) }
                    } }
                } } } }
            }
            p.muted {
                @if marks.is_empty() {
                    "It is not known which lines ran. "
                } @else {
                    "● ran in the timed part of " (scope) ". "
                    @if marks.values().any(|mark| *mark == Mark::Unknown) { "? may have run unseen. " }
                    "A change without instructions of its own is counted at a line beside it. "
                }
                @if elsewhere > 0 { "Not shown: " (counted(elsewhere, "counted line")) ". " }
                @if other_files > 0 { "Not shown: " (counted(other_files, "changed file")) ". " }
                @for (at, patch) in patches.enumerate() {
                    a href={ (links::run(&result.id)) "/patches/" (variant) "/" (at) } { (patch.name) } " "
                }
            }
        }
    }
}
