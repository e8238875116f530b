//! The order of a report's parts, which text and Markdown share.

use crate::letter::without_paths;
use crate::options::{Passage, Style};
use crate::report::Report;
use crate::view::{CellEvidence, Fact, Grid, GridKind};
use patchbench_model::words::counted;
use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    /// Whoever ran it, and can act on advice.
    Operator,
    /// The readers of a mail, who have neither the spec nor the machine.
    List,
}

pub(super) enum Block<'a> {
    Title(&'a str),
    Heading(String),
    Paragraph(String),
    Item(String),
    /// A log or a plan, whose lines matter.
    Verbatim(Cow<'a, str>),
    /// With its table's style; evidence has none.
    Grid(&'a Grid, Option<Style>),
    Facts(&'a [Fact]),
    Command(&'a str),
}

pub(super) fn blocks(report: &Report, reader: Reader) -> Vec<Block<'_>> {
    let is_mail = reader == Reader::List;
    let shown = |text: &str| if is_mail { without_paths(text) } else { text.to_owned() };
    let opening = Block::Title(if is_mail { "Hi," } else { &report.title });
    let mut blocks = vec![opening];
    blocks.extend(report.more.introduction.iter().map(|passage| match passage {
        Passage::Text(text) => Block::Paragraph(shown(text)),
        Passage::Lines(text) => Block::Verbatim(text.into()),
    }));
    blocks.push(Block::Paragraph(report.summary.clone()));
    if let Some(hunt) = &report.hunt {
        for extreme in &hunt.extremes {
            blocks.push(Block::Paragraph(extreme.sentence.clone()));
            blocks.extend(extreme.code.iter().map(|code| Block::Verbatim(code.into())));
        }
        blocks.extend((!hunt.text.is_empty()).then(|| Block::Paragraph(hunt.text.clone())));
    }
    for table in &report.tables {
        blocks.push(Block::Heading(table.heading.clone()));
        blocks.extend(table.grids.iter().map(|grid| Block::Grid(grid, Some(table.style))));
        blocks.extend(table.means.iter().map(|mean| Block::Paragraph(mean.sentence())));
    }
    if !report.legend.is_empty() {
        blocks.push(Block::Paragraph(format!("Marks: {}", report.legend)));
    }
    if !report.steps.is_empty() {
        blocks.push(Block::Heading("Patch by patch:".into()));
        blocks.extend(report.steps.iter().map(|step| Block::Item(step.sentence())));
    }
    if !report.reach.is_empty() {
        blocks.push(Block::Heading("Reach:".into()));
        let items = report.reach.iter().map(|it| format!("{}: {}", it.variant, it.text));
        blocks.extend(items.map(Block::Item));
    }
    if !report.failures.is_empty() {
        blocks.push(Block::Heading("Failures:".into()));
    }
    for failure in &report.failures {
        let (cause, details) = failure.cause.split_once('\n').unwrap_or((&failure.cause, ""));
        blocks.push(Block::Item(format!("{}: {}", failure.subject, shown(cause))));
        let excerpts = [details, &failure.log].into_iter().filter(|text| !text.trim().is_empty());
        blocks.extend(excerpts.map(|text| Block::Verbatim(shown(text).into())));
    }
    if !report.warnings.is_empty() {
        blocks.push(Block::Heading(if is_mail { "Caveats:" } else { "Warnings:" }.into()));
        blocks.extend(report.warnings.iter().map(|warning| {
            Block::Item(if is_mail {
                format!("{}: {}", warning.kind, shown(&warning.message))
            } else {
                warning.to_string()
            })
        }));
    }
    blocks.extend(
        report.evidence.iter().flat_map(|cell| evidence(cell, report.options.evidence, reader)),
    );
    if is_mail {
        blocks.extend(closing(report));
        return blocks;
    }
    if !report.footer.is_empty() {
        blocks.push(Block::Facts(&report.footer));
    }
    if let Some(command) = &report.command {
        blocks.extend([Block::Heading("To repeat the run:".into()), Block::Command(command)]);
    }
    blocks
}

/// What was run, on what, and how to repeat it elsewhere.
fn closing(report: &Report) -> Vec<Block<'_>> {
    let (letter, mut blocks) = (&report.letter, Vec::new());
    for work in &letter.work {
        blocks.push(Block::Heading(work.heading.clone()));
        for (role, text) in &work.scripts {
            blocks.push(Block::Item(role.clone()));
            blocks.extend(text.iter().map(|text| Block::Verbatim(text.into())));
        }
    }
    blocks.push(Block::Facts(&letter.facts));
    if let Some(repeat) = &letter.repeat {
        blocks.push(Block::Paragraph(repeat.introduction.clone()));
        blocks.extend(repeat.commands.iter().map(|command| Block::Command(command)));
    }
    blocks
}

fn evidence(cell: &CellEvidence, all: bool, reader: Reader) -> Vec<Block<'_>> {
    let grids = cell.grids.iter().filter(|grid| all || grid.kind != GridKind::Resources);
    let mut blocks: Vec<_> = grids.map(|grid| Block::Grid(grid, None)).collect();
    if all {
        for difference in &cell.plans {
            blocks.extend([
                Block::Item("The plans differ for".into()),
                Block::Verbatim(difference.query.as_str().into()),
            ]);
            for (variant, plan) in &difference.plans {
                blocks.extend([Block::Item(format!("{variant}:")), Block::Verbatim(plan.into())]);
            }
        }
    } else if !cell.plans.is_empty() {
        let statements = counted(cell.plans.len(), "statement");
        let advice = if reader == Reader::Operator { "; --evidence shows them" } else { "" };
        blocks.push(Block::Item(format!("The plans differ for {statements}{advice}.")));
    }
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading(format!("Evidence for {}:", cell.name)));
    }
    blocks
}
