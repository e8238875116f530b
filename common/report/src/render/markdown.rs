//! GitHub-flavoured Markdown.

use super::outline::{Block, Reader, blocks};
use super::{one_line, shell};
use crate::report::Report;
use crate::view::{Entry, Fact, Grid};

pub(crate) fn render(report: &Report) -> String {
    let fact = |fact: &Fact| format!("- **{}:** {}", fact.label, escape(&fact.text));
    let write = |block| match block {
        Block::Title(text) => format!("## {}", escape(text)),
        Block::Heading(text) => format!("### {}", escape(text.trim_end_matches(':'))),
        Block::Paragraph(text) => escape(&text),
        Block::Item(text) => format!("- {}", escape_start(&escape(&text))),
        Block::Verbatim(text) => fenced(&text),
        Block::Grid(grid, style) => table(grid, style.is_none(), report.options.intervals),
        Block::Facts(facts) => {
            format!("### Method\n\n{}", facts.iter().map(fact).collect::<Vec<_>>().join("\n"))
        }
        Block::Command(command) => fenced(&shell::wrap(command).join("\n")),
    };
    blocks(report, Reader::Operator).into_iter().map(write).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn table(grid: &Grid, is_evidence: bool, intervals: bool) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let mut headers: Vec<String> = grid.row_axes.iter().map(|axis| escape(axis)).collect();
    let mut rule = vec![if is_evidence { ":--" } else { "--:" }.to_owned(); headers.len()];
    for group in &grid.groups {
        let separator = if group.label.is_empty() { "" } else { ": " };
        headers.extend(
            group.columns.iter().map(|it| escape(&format!("{}{separator}{it}", group.label))),
        );
    }
    rule.resize(headers.len(), "--:".into());
    let entry = |entry: &Entry| {
        let bounds = entry.shown_interval(intervals);
        let notes = entry.reach.iter().chain(bounds).map(|note| format!(" {note}"));
        let marked = entry.text.chars().chain(entry.mark).collect::<String>();
        escape(&(marked + &notes.collect::<String>()))
    };
    let rows = grid.rows.iter().map(|row| {
        line(
            row.labels
                .iter()
                .map(|label| escape(label))
                .chain(row.entries.iter().map(entry))
                .collect(),
        )
    });
    let caption = (!grid.caption.is_empty()).then(|| escape(&grid.caption) + "\n");
    caption
        .into_iter()
        .chain([line(headers), line(rule)])
        .chain(rows)
        .collect::<Vec<_>>()
        .join("\n")
}

fn escape(text: &str) -> String {
    let characters: Vec<char> = one_line(text).trim().chars().collect();
    let mut out = String::new();
    for (index, character) in characters.iter().enumerate() {
        let is_word = |at: usize| characters.get(at).is_some_and(|it| it.is_alphanumeric());
        match character {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            // Inside a word, as in work_mem, an underscore means nothing.
            '_' if is_word(index.wrapping_sub(1)) && is_word(index + 1) => out.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => {
                out.extend(['\\', *character])
            }
            _ => out.push(*character),
        }
    }
    out
}

/// Keeps a text such as `1. x` or `- x` from starting a list.
fn escape_start(text: &str) -> String {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let starts_list = [". ", ") ", "- ", "+ "].iter().any(|marker| rest.starts_with(marker));
    format!("{digits}{}{rest}", if starts_list { "\\" } else { "" })
}

fn fenced(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.lines().map(one_line).collect::<Vec<_>>().join("\n"))
}
