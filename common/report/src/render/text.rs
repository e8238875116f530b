//! Plain ASCII for a terminal or a mail.

use super::ascii::{verbatim, wrap};
use super::outline::{Block, Reader, blocks};
use super::{grid, shell};
use crate::report::Report;
use crate::view::Fact;

pub(crate) fn render(report: &Report, reader: Reader) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut after_heading = false;
    for block in blocks(report, reader) {
        let clings = match &block {
            Block::Item(_) | Block::Verbatim(_) | Block::Command(_) => true,
            Block::Grid(grid, style) => {
                after_heading && style.is_some() && !grid.caption.is_empty()
            }
            _ => false,
        };
        if !clings && lines.last().is_some_and(|line| !line.is_empty()) {
            lines.push(String::new());
        }
        after_heading = matches!(block, Block::Heading(_));
        match block {
            Block::Title(text) if text.trim().is_empty() => {}
            Block::Title(text) => lines.extend(wrap("", text)),
            Block::Heading(text) | Block::Paragraph(text) => lines.extend(wrap("", &text)),
            Block::Item(text) => lines.extend(wrap("- ", &text)),
            Block::Verbatim(text) => lines.extend(verbatim("    ", &text)),
            Block::Grid(grid, style) => {
                if !grid.caption.is_empty() {
                    lines.extend(wrap("", &grid.caption));
                    lines.push(String::new());
                }
                lines.extend(grid::draw(grid, style, report.options.intervals));
                lines.push(String::new());
            }
            Block::Facts(facts) => lines.extend(footer(facts)),
            Block::Command(command) => lines.extend(shell::wrap(command)),
        }
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn footer(facts: &[Fact]) -> Vec<String> {
    let width = facts.iter().map(|fact| fact.label.len() + 2).max().unwrap_or(0);
    let lines = |fact: &Fact| wrap(&format!("{:width$}", format!("{}:", fact.label)), &fact.text);
    facts.iter().flat_map(lines).collect()
}
