//! The hunks of unified and context diffs.

use super::{lossy, shown};
use crate::Error;
use std::ops::Range;

pub const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
pub const CONTEXT_RULE: &[u8] = b"***************";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Context,
    Removed,
    Added,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub kind: Kind,
    /// With its newline, unless the file ends without one.
    pub text: &'a [u8],
}

#[derive(Debug)]
pub struct Hunk<'a> {
    /// How many lines of the old and of the new file come before it.
    pub old_start: usize,
    pub new_start: usize,
    pub lines: Vec<Line<'a>>,
    /// Its lines in the patch.
    pub source: Range<usize>,
    /// A mail client made no-break spaces of the spaces that start its lines.
    pub is_mangled: bool,
}

impl<'a> Hunk<'a> {
    pub fn without(&self, kind: Kind) -> impl Iterator<Item = &'a [u8]> {
        self.lines.iter().filter(move |line| line.kind != kind).map(|line| line.text)
    }
}

/// A position in a patch's lines.
pub struct Cursor<'a, 'b> {
    pub lines: &'b [&'a [u8]],
    pub at: usize,
}

impl<'a> Cursor<'a, '_> {
    /// Empty past the end.
    pub fn peek(&self, ahead: usize) -> &'a [u8] {
        self.lines.get(self.at + ahead).copied().unwrap_or_default()
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at_line((self.at + 1).min(self.lines.len()))
    }

    pub fn cut_short(&self) -> Error {
        self.error("the patch is cut short; download or save it again")
    }

    pub fn stray_line(&self) -> Error {
        if self.at + 1 >= self.lines.len() {
            return self.cut_short();
        }
        self.error(format!(
            "`{}` does not fit its hunk: the patch was mangled by a mail client that wrapped its \
             lines, or was cut short or edited; get it as an attachment",
            shown(self.peek(0))
        ))
    }

    /// Takes a hunk's line, less its marker, and a following `\ No newline at end of file`.
    fn take(&mut self, marker: usize) -> &'a [u8] {
        let text = &self.peek(0)[marker..];
        self.at += 1;
        if !self.peek(0).starts_with(b"\\") {
            return text;
        }
        self.at += 1;
        text.strip_suffix(b"\n").unwrap_or(text)
    }
}

fn numbers(range: &str) -> Option<(usize, Option<usize>)> {
    let number = |text: &str| text.parse::<u32>().ok().map(|number| number as usize);
    match range.split_once(',') {
        Some((first, second)) => Some((number(first)?, Some(number(second)?))),
        None => Some((number(range)?, None)),
    }
}

/// An empty range names the line before it, and any other its own first line.
fn lines_before(first: usize, count: usize) -> usize {
    if count == 0 { first } else { first.saturating_sub(1) }
}

pub fn unified<'a>(cursor: &mut Cursor<'a, '_>) -> Result<Hunk<'a>, Error> {
    let first = cursor.at;
    let header = lossy(cursor.peek(0));
    let mut words = header.split_whitespace().skip(1);
    let mut range = |sign| {
        let (start, count) = numbers(words.next()?.strip_prefix(sign)?)?;
        Some((start, count.unwrap_or(1)))
    };
    let (Some((old_first, mut old)), Some((new_first, mut new))) = (range('-'), range('+')) else {
        return Err(cursor.stray_line());
    };
    let (old_start, new_start) = (lines_before(old_first, old), lines_before(new_first, new));
    cursor.at += 1;
    let mut lines = Vec::new();
    while old + new > 0 {
        let line = cursor.peek(0);
        let (kind, marker) = match line {
            [b'+', .., b'\n'] if new > 0 => (Kind::Added, 1),
            [b'-', .., b'\n'] if old > 0 => (Kind::Removed, 1),
            _ if old == 0 || new == 0 => return Err(cursor.stray_line()),
            [b' ', ..] => (Kind::Context, 1),
            // Editors and mail clients drop a space that comes before a tab or the line's end.
            [b'\t' | b'\n', ..] | b"\r\n" => (Kind::Context, 0),
            _ if line.starts_with(NO_BREAK_SPACE) => (Kind::Context, NO_BREAK_SPACE.len()),
            _ => return Err(cursor.stray_line()),
        };
        old -= usize::from(kind != Kind::Added);
        new -= usize::from(kind != Kind::Removed);
        lines.push(Line { kind, text: cursor.take(marker) });
    }
    // More changes than the header counts would be dropped in silence.
    let spare = cursor.lines[cursor.at..].iter().find(|line| !line.starts_with(b" "));
    if spare.is_some_and(|line| matches!(line, [b'+', ..] | [b'-', ..=b',' | b'.'.., ..])) {
        return Err(cursor.stray_line());
    }
    let source = first..cursor.at;
    let is_mangled = cursor.lines[source.clone()].iter().any(|l| l.starts_with(NO_BREAK_SPACE));
    Ok(Hunk { old_start, new_start, lines, source, is_mangled })
}

/// One half of a context hunk. A half that would hold only context is left out of the patch.
struct Half<'a> {
    first: usize,
    count: usize,
    lines: Vec<Line<'a>>,
    has_replacements: bool,
}

fn half<'a>(cursor: &mut Cursor<'a, '_>, rule: &str, change: Kind) -> Result<Half<'a>, Error> {
    let header = lossy(cursor.peek(0));
    let range = header.strip_prefix(rule).and_then(|rest| numbers(rest.split_whitespace().next()?));
    let (first, last) = range.ok_or_else(|| cursor.stray_line())?;
    let count = (last.unwrap_or(first) + 1).saturating_sub(first.max(1));
    cursor.at += 1;
    let own = if change == Kind::Added { b'+' } else { b'-' };
    let mut half = Half { first, count, lines: Vec::new(), has_replacements: false };
    let start = cursor.at;
    while half.lines.len() < count {
        let (kind, marker) = match cursor.peek(0) {
            [sign, b' ' | b'\t', .., b'\n'] if [own, b'!'].contains(sign) => (change, 2),
            [sign, b'\n'] if [own, b'!'].contains(sign) => (change, 1),
            [b' ', b' ' | b'\t', ..] => (Kind::Context, 2),
            b" \n" => (Kind::Context, 1),
            b"\n" => (Kind::Context, 0),
            _ => break,
        };
        half.has_replacements |= cursor.peek(0).starts_with(b"!");
        half.lines.push(Line { kind, text: cursor.take(marker) });
    }
    if cursor.lines[start..cursor.at].iter().all(|line| *line == b"\n") {
        half.lines.clear();
        cursor.at = start;
    } else if half.lines.len() < count {
        return Err(cursor.stray_line());
    }
    Ok(half)
}

pub fn context<'a>(cursor: &mut Cursor<'a, '_>) -> Result<Hunk<'a>, Error> {
    let first = cursor.at;
    cursor.at += 1;
    let old = half(cursor, "*** ", Kind::Removed)?;
    let new = half(cursor, "--- ", Kind::Added)?;
    let mut lines = Vec::new();
    let mut added = new.lines.iter().copied().peekable();
    for line in &old.lines {
        if line.kind == Kind::Context {
            lines.extend(std::iter::from_fn(|| added.next_if(|line| line.kind == Kind::Added)));
            added.next();
        }
        lines.push(*line);
    }
    lines.extend(added);
    let count = |other| lines.iter().filter(|line| line.kind != other).count();
    let (old_count, new_count) = (count(Kind::Added), count(Kind::Removed));
    // A single number stands for one line or for none.
    let fits = |half: &Half, count| half.count == count || (half.count, count) == (1, 0);
    if lines.is_empty()
        || old.has_replacements != new.has_replacements
        || !fits(&old, old_count)
        || !fits(&new, new_count)
    {
        return Err(cursor.stray_line());
    }
    Ok(Hunk {
        old_start: lines_before(old.first, old_count),
        new_start: lines_before(new.first, new_count),
        lines,
        source: first..cursor.at,
        is_mangled: false,
    })
}
