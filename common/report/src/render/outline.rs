//! The order of a report's parts, which text and Markdown share.

use crate::options::Style;
use crate::report::Report;
use crate::view::{CellEvidence, Fact, Grid, GridKind};
use patchbench_model::words::counted;

pub(super) enum Block<'a> {
    Title(&'a str),
    Heading(String),
    Paragraph(String),
    Item(String),
    /// A log or a plan, whose lines matter.
    Verbatim(&'a str),
    /// With its table's style; evidence has none.
    Grid(&'a Grid, Option<Style>),
    Facts(&'a [Fact]),
    Command(&'a str),
}

pub(super) fn blocks(report: &Report) -> Vec<Block<'_>> {
    let mut blocks = vec![Block::Title(&report.title), Block::Paragraph(report.summary.clone())];
    for table in &report.tables {
        blocks.push(Block::Heading(table.heading.clone()));
        blocks.extend(table.grids.iter().map(|grid| Block::Grid(grid, Some(table.style))));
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
        blocks.push(Block::Item(format!("{}: {cause}", failure.subject)));
        let excerpts = [details, &failure.log].into_iter().filter(|text| !text.trim().is_empty());
        blocks.extend(excerpts.map(Block::Verbatim));
    }
    if !report.warnings.is_empty() {
        blocks.push(Block::Heading("Warnings:".into()));
        blocks.extend(report.warnings.iter().map(|warning| Block::Item(warning.to_string())));
    }
    blocks.extend(report.evidence.iter().flat_map(|cell| evidence(cell, report.options.evidence)));
    if !report.footer.is_empty() {
        blocks.push(Block::Facts(&report.footer));
    }
    if let Some(command) = &report.command {
        blocks.extend([Block::Heading("To repeat the run:".into()), Block::Command(command)]);
    }
    blocks
}

fn evidence(cell: &CellEvidence, all: bool) -> Vec<Block<'_>> {
    let grids = cell.grids.iter().filter(|grid| all || grid.kind != GridKind::Resources);
    let mut blocks: Vec<_> = grids.map(|grid| Block::Grid(grid, None)).collect();
    if all {
        for difference in &cell.plans {
            blocks.extend([
                Block::Item("The plans differ for".into()),
                Block::Verbatim(&difference.query),
            ]);
            for (variant, plan) in &difference.plans {
                blocks.extend([Block::Item(format!("{variant}:")), Block::Verbatim(plan)]);
            }
        }
    } else if !cell.plans.is_empty() {
        let statements = counted(cell.plans.len(), "statement");
        blocks.push(Block::Item(format!(
            "The plans differ for {statements}; --evidence shows them."
        )));
    }
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading(format!("Evidence for {}:", cell.name)));
    }
    blocks
}
