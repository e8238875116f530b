//! Splits text into rows and fields, passing over what only decorates a table.

use std::borrow::Cow;

/// No more fields of a row are kept; far fewer can be used.
const MOST_FIELDS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Character(char),
    /// At least this many blanks.
    Gap(usize),
}

/// The earlier wins where two fit equally well: a comma may be a decimal one.
pub(super) const SEPARATORS: [Separator; 7] = [
    Separator::Character('\t'),
    Separator::Character(';'),
    Separator::Character('|'),
    Separator::Character('│'),
    Separator::Character(','),
    Separator::Gap(2),
    Separator::Gap(1),
];

pub(super) struct Record<'a> {
    pub line: usize,
    pub fields: Vec<Cow<'a, str>>,
}

impl Record<'_> {
    /// The number of fields up to the last that is not empty.
    pub fn filled(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }
}

pub(super) struct Records<'a> {
    rest: &'a str,
    line: usize,
    separator: Separator,
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        while !self.rest.is_empty() {
            self.line += 1;
            let (line, after) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            if is_decoration(line.trim_matches(is_blank)) {
                self.rest = after;
                continue;
            }
            let record = self.record(line);
            if record.filled() > 0 {
                return Some(record);
            }
        }
        None
    }
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: Separator) -> Self {
        Self { rest: text, line: 0, separator }
    }

    fn record(&mut self, first_line: &str) -> Record<'a> {
        let mut record = Record { line: self.line, fields: Vec::new() };
        loop {
            let field = self.field();
            if record.fields.len() < MOST_FIELDS {
                record.fields.push(field);
            }
            let mut characters = self.rest.chars();
            let ending = characters.next();
            self.rest = characters.as_str();
            if ending.is_none_or(|ending| ending == '\n') {
                break;
            }
        }
        // Markdown and psql's borders put a bar before the first column.
        if let Separator::Character(bar @ ('|' | '│')) = self.separator
            && first_line.starts_with(bar)
        {
            record.fields.remove(0);
        }
        record
    }

    /// Reads up to the next separator or the end of the line.
    fn field(&mut self) -> Cow<'a, str> {
        let separator = self.separator;
        let is_padding =
            |it: char| is_blank(it) && it != '\n' && separator != Separator::Character(it);
        self.rest = self.rest.trim_start_matches(is_padding);
        // Spreadsheets write ="007" to keep a number as text.
        let opened = self.rest.strip_prefix("=\"").or(self.rest.strip_prefix('"'));
        if let Some((inside, after)) = opened.and_then(split_at_closing_quote) {
            let padded = after.trim_start_matches(is_padding);
            let after = if matches!(separator, Separator::Gap(_)) { after } else { padded };
            if padded.is_empty() || padded.starts_with('\n') || self.starts_with_separator(after) {
                self.line += inside.matches('\n').count();
                self.rest = after;
                let inside = inside.trim_matches(is_blank);
                return if inside.contains('"') {
                    inside.replace("\"\"", "\"").into()
                } else {
                    inside.into()
                };
            }
        }
        let ends =
            |(at, it): &(usize, char)| *it == '\n' || self.starts_with_separator(&self.rest[*at..]);
        let end = self.rest.char_indices().find(ends).map_or(self.rest.len(), |(at, _)| at);
        let (field, after) = self.rest.split_at(end);
        self.rest = after;
        field.trim_matches(is_blank).into()
    }

    fn starts_with_separator(&self, text: &str) -> bool {
        match self.separator {
            Separator::Character(separator) => text.starts_with(separator),
            Separator::Gap(least) => {
                let blanks = text.chars().take(least).take_while(|it| is_blank(*it) && *it != '\n');
                text.starts_with('\t') || blanks.count() == least
            }
        }
    }
}

fn split_at_closing_quote(text: &str) -> Option<(&str, &str)> {
    let mut from = 0;
    loop {
        let quote = from + text[from..].find('"')?;
        match text[quote + 1..].strip_prefix('"') {
            Some(_) => from = quote + 2,
            None => return Some((&text[..quote], &text[quote + 1..])),
        }
    }
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

/// An empty line, a rule, a code fence, or what psql prints after a table.
fn is_decoration(line: &str) -> bool {
    let is_drawn = |it: char| "-=+|:` ".contains(it) || ('\u{2500}'..='\u{257f}').contains(&it);
    let count = line.strip_prefix('(').and_then(|it| it.strip_suffix(')')?.split_once(' '));
    line.chars().all(is_drawn)
        || count.is_some_and(|(number, word)| {
            number.parse::<u64>().is_ok() && word.chars().all(char::is_alphabetic)
        })
        || (line.starts_with("Time: ") && line.contains(" ms"))
}
