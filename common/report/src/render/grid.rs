//! Draws a grid in ASCII, in as many parts as its width needs.

use super::ascii::{WIDTH, ascii, wrap};
use super::slices;
use crate::options::Style;
use crate::view::Grid;
use std::borrow::Cow;

/// The most that the rows' labels take together, and that one column's header takes.
const LABELS_WIDTH: usize = 40;
const HEADER_WIDTH: usize = 24;
const GAP: &str = "  ";

/// A header and one text for each line, not yet padded.
struct Column {
    header: String,
    texts: Vec<String>,
    width: usize,
}

impl Column {
    fn new(header: String, texts: Vec<String>) -> Self {
        let width = texts.iter().chain([&header]).map(String::len).max().unwrap_or(0);
        Self { header, texts, width }
    }
}

/// Columns between two bars.
#[derive(Default)]
struct Panel {
    label: String,
    columns: Vec<Column>,
    flush_left: bool,
}

impl Panel {
    fn width(&self) -> usize {
        let columns: usize = self.columns.iter().map(|column| column.width + GAP.len()).sum();
        columns.saturating_sub(GAP.len()).max(self.label.len())
    }

    fn line<'a>(&'a self, text: impl Fn(&'a Column) -> &'a str) -> String {
        let pad = |column: &'a Column| match (text(column), column.width) {
            (text, width) if self.flush_left => format!("{text:<width$}"),
            (text, width) => format!("{text:>width$}"),
        };
        format!("{:>1$}", self.columns.iter().map(pad).collect::<Vec<_>>().join(GAP), self.width())
    }
}

/// Shortens long names, and spells them out under the grid.
#[derive(Default)]
struct Key {
    numbers: std::collections::HashMap<String, usize>,
    lines: Vec<String>,
}

impl Key {
    fn fit(&mut self, name: &str, width: usize) -> String {
        let name = ascii(name);
        if name.len() <= width {
            return name;
        }
        let next = self.numbers.len() + 1;
        let number = *self.numbers.entry(name.clone()).or_insert(next);
        if number == next {
            self.lines.extend(wrap(&format!(" [{number}] "), &name));
        }
        let tag = format!("[{number}]");
        let (start, rest) = name.split_at(width.saturating_sub(tag.len()));
        // The start of a number would pass for a smaller one.
        let is_digit = |it: char| it.is_ascii_digit() || it == '.';
        format!(
            "{}{tag}",
            if rest.starts_with(is_digit) { start.trim_end_matches(is_digit) } else { start }
        )
    }
}

/// Evidence has no style.
pub(super) fn draw(grid: &Grid, style: Option<Style>, intervals: bool) -> Vec<String> {
    let slice = |(heading, grid): &(String, Cow<Grid>)| {
        let drawing = |bounds| Drawing { grid, style, bounds, intervals, key: Key::default() };
        let mut entries = grid.rows.iter().flat_map(|row| &row.entries);
        let has_bounds = entries.any(|entry| entry.shown_interval(intervals).is_some());
        let (lines, parts) = drawing(Bounds::Beside).draw();
        let lines = if has_bounds && parts > 1 { drawing(Bounds::Below).draw().0 } else { lines };
        if heading.is_empty() { lines } else { [wrap("", heading), lines].concat() }
    };
    slices::by_outer_axes(grid, LABELS_WIDTH)
        .iter()
        .map(slice)
        .collect::<Vec<_>>()
        .join(&String::new())
}

#[derive(Clone, Copy, PartialEq)]
enum Bounds {
    Beside,
    /// On a line of their own under each row.
    Below,
}

struct Drawing<'a> {
    grid: &'a Grid,
    style: Option<Style>,
    bounds: Bounds,
    /// Whether every ratio has its bounds, and not only the unclear ones.
    intervals: bool,
    key: Key,
}

impl Drawing<'_> {
    /// The lines, and how many parts they form.
    fn draw(mut self) -> (Vec<String>, usize) {
        let labels = self.labels();
        let bar = self.bar().len();
        let room = WIDTH - 1 - labels.as_ref().map_or(0, |labels| labels.width() + bar);
        let mut parts: Vec<Vec<Panel>> = Vec::new();
        for panel in self.panels(room) {
            let used = |part: &[Panel]| part.iter().map(|it| it.width() + bar).sum::<usize>();
            match parts.last_mut() {
                Some(part) if used(part) + panel.width() <= room => part.push(panel),
                _ => parts.push(vec![panel]),
            }
        }
        let drawn =
            parts.iter().map(|part| self.part(&labels.iter().chain(part).collect::<Vec<_>>()));
        let mut lines = drawn.collect::<Vec<_>>().join(&String::new());
        lines.append(&mut self.key.lines);
        (lines, parts.len())
    }

    fn bar(&self) -> &'static str {
        let is_plain =
            matches!(self.style, None | Some(Style::Diff)) && self.grid.groups.len() == 1;
        if is_plain { GAP } else { " | " }
    }

    fn lines_per_row(&self) -> usize {
        1 + usize::from(self.bounds == Bounds::Below)
    }

    fn labels(&mut self) -> Option<Panel> {
        let Grid { row_axes, rows, .. } = self.grid;
        let column = |(index, axis): (usize, &String)| {
            let texts =
                rows.iter().map(|row| if index < row.repeated { "" } else { &row.labels[index] });
            [axis.as_str()].into_iter().chain(texts).map(ascii).collect::<Vec<_>>()
        };
        let columns: Vec<_> = row_axes.iter().enumerate().map(column).collect();
        let lines = self.lines_per_row();
        let fitted = columns.into_iter().map(|column| {
            let header = self.key.fit(&column[0], LABELS_WIDTH);
            let texts = column[1..].iter().flat_map(|it| {
                [self.key.fit(it, LABELS_WIDTH), String::new()].into_iter().take(lines)
            });
            Column::new(header, texts.collect())
        });
        let columns: Vec<_> = fitted.collect();
        (!columns.is_empty()).then(|| Panel {
            label: String::new(),
            columns,
            flush_left: self.style.is_none(),
        })
    }

    /// One for each group of columns, or several where it is wider than `room`.
    fn panels(&mut self, room: usize) -> Vec<Panel> {
        let (mut panels, mut index) = (Vec::new(), 0);
        for group in &self.grid.groups {
            let label = self.key.fit(&group.label, room);
            let mut columns: Vec<_> = (group.columns.iter().zip(index..))
                .map(|(header, at)| self.column(header, at))
                .collect();
            index += columns.len();
            // Columns of like numbers read best at one width, where there is room for it.
            let widest = columns.iter().map(|column| column.width).max().unwrap_or(0);
            if self.style == Some(Style::Matrix) && columns.len() * (widest + GAP.len()) <= room / 3
            {
                columns.iter_mut().for_each(|column| column.width = widest);
            }
            let mut panel = Panel { label: label.clone(), ..Panel::default() };
            for column in columns {
                panel.columns.push(column);
                if panel.width() > room && panel.columns.len() > 1 {
                    let columns = panel.columns.split_off(panel.columns.len() - 1);
                    panels.push(std::mem::replace(
                        &mut panel,
                        Panel { label: label.clone(), columns, flush_left: false },
                    ));
                }
            }
            panels.push(panel);
        }
        panels
    }

    fn column(&mut self, header: &str, index: usize) -> Column {
        let entries = || self.grid.rows.iter().map(|row| &row.entries[index]);
        // Marks hang to the right of the digits, which stay aligned.
        let blank = if entries().any(|entry| entry.mark.is_some()) { " " } else { "" };
        let bounds_width = entries()
            .filter_map(|it| it.shown_interval(self.intervals))
            .map(|it| it.len() + 1)
            .max()
            .unwrap_or(0);
        let beside = if self.bounds == Bounds::Beside { bounds_width } else { 0 };
        let reaches = entries().filter_map(|it| it.reach.as_ref());
        let reach_width = reaches.map(|it| it.len() + 1).max().unwrap_or(0);
        let texts = entries().flat_map(|entry| {
            let reach = format!("{:>reach_width$}", entry.reach.as_deref().unwrap_or(""));
            let mark = entry.mark.map_or(blank.into(), String::from);
            let bounds = entry.shown_interval(self.intervals).cloned().unwrap_or_default();
            let after = if beside > 0 { format!("{bounds:>beside$}") } else { String::new() };
            [format!("{}{mark}{reach}{after}", entry.text), bounds]
                .into_iter()
                .take(self.lines_per_row())
        });
        let texts = texts.collect();
        let (header, indent) = (self.key.fit(header, HEADER_WIDTH), reach_width + beside);
        Column::new(format!("{header}{blank}{:indent$}", ""), texts)
    }

    fn part(&self, panels: &[&Panel]) -> Vec<String> {
        let bar = self.bar();
        let across = |bar: &str, text: &dyn Fn(&Panel) -> String| {
            format!(" {}", panels.iter().map(|it| text(it)).collect::<Vec<_>>().join(bar))
                .trim_end()
                .to_owned()
        };
        let dashes = across(bar, &|panel| "-".repeat(panel.width())).replace(' ', "-");
        let mut lines = Vec::new();
        if panels.iter().any(|panel| !panel.label.is_empty()) {
            lines.push(across(&" ".repeat(bar.len()), &|it| {
                format!("{:^1$}", it.label, it.width())
            }));
        }
        lines.push(across(bar, &|panel| panel.line(|column| &column.header)));
        lines.push(if self.style == Some(Style::Versions) {
            "=".repeat(dashes.len())
        } else {
            dashes.clone()
        });
        let rows = &self.grid.rows;
        let is_grouped = rows.iter().any(|row| row.repeated > 0);
        for (index, row) in rows.iter().enumerate() {
            if is_grouped && index > 0 && row.repeated == 0 {
                lines.push(if self.style == Some(Style::Matrix) {
                    dashes.clone()
                } else {
                    "-".repeat(dashes.len())
                });
            }
            for line in index * self.lines_per_row()..(index + 1) * self.lines_per_row() {
                let mut columns = panels.iter().flat_map(|panel| &panel.columns);
                if line % self.lines_per_row() == 0 || columns.any(|it| !it.texts[line].is_empty())
                {
                    lines.push(across(bar, &|panel| panel.line(|column| &column.texts[line])));
                }
            }
        }
        lines
    }
}
