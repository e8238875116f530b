//! Tells a script's code from its data, and finds its statements and backslash commands.

use crate::text::plain_quote;
use patchbench_model::limits;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Sql,
    /// The code of a backslash command, or of a routine in SQL or PL/pgSQL.
    OtherCode,
    Comment,
    /// A literal or a name, with its quotes.
    Quoted,
    /// The same, in the quotes that a word processor makes.
    TypographicQuoted,
    /// The rows after `COPY ... FROM STDIN`, with the line that ends them.
    CopyData,
}

#[derive(Default)]
pub struct Outline {
    /// Together they cover the script.
    pub pieces: Vec<(Kind, Range<usize>)>,
    /// Each runs from its backslash to the end of its line.
    pub commands: Vec<Range<usize>>,
    /// The `CREATE TABLESPACE` statements.
    pub tablespaces: Vec<Range<usize>>,
    /// A client encoding other than UTF-8 that the script sets.
    pub other_encoding: Option<String>,
}

impl Outline {
    pub fn of(source: &str) -> Self {
        let mut scanner = Scanner { source, ..Scanner::default() };
        while scanner.at < source.len() {
            scanner.step();
        }
        scanner.end_statement();
        scanner.outline
    }
}

#[derive(Default)]
struct Scanner<'a> {
    source: &'a str,
    at: usize,
    outline: Outline,
    /// The words and quoted texts of the statement so far.
    words: Vec<&'a str>,
    statement_start: usize,
    /// COPY's data begins on the next line.
    expects_data: bool,
    /// Old dumps turn `standard_conforming_strings` off.
    backslashes_escape: bool,
}

impl<'a> Scanner<'a> {
    fn step(&mut self) {
        let rest = &self.source[self.at..];
        if rest.starts_with(';') || rest.starts_with("\\;") {
            self.take(Kind::Sql, up_to(rest, ";").len() + 1);
            self.end_statement();
        } else if rest.starts_with('\\') && !rest.starts_with("\\:") {
            self.command(up_to(rest, "\n").trim_end_matches('\r').len());
        } else if rest.starts_with('\n') && std::mem::take(&mut self.expects_data) {
            self.take(Kind::Sql, 1);
            self.take(Kind::CopyData, copy_data_length(&rest[1..]));
        } else if let Some(tag) = dollar_tag(rest).filter(|tag| self.starts_sql_body(tag)) {
            self.take(Kind::OtherCode, tag.len());
            let end = self.at + up_to(&rest[tag.len()..], tag).len();
            while self.at < end {
                self.token(Kind::OtherCode, end);
            }
            self.take(Kind::OtherCode, tag.len().min(self.source.len() - end));
            self.words.push(tag);
        } else {
            if self.words.is_empty() {
                self.statement_start = self.at;
            }
            let word = self.token(Kind::Sql, self.source.len());
            self.words.extend(word);
        }
    }

    fn command(&mut self, length: usize) {
        self.end_statement();
        let end = self.at + length;
        self.outline.commands.push(self.at..end);
        while self.at < end {
            let word = self.token(Kind::OtherCode, end);
            self.words.extend(word);
        }
        if self.starts_with(&["encoding"]) {
            self.set_encoding(1);
        } else if self.starts_with(&["copy"]) {
            self.end_statement();
        }
        self.words.clear();
    }

    /// Takes one token, which stops at `end`. Returns it if it is a word or a quoted text.
    fn token(&mut self, code: Kind, end: usize) -> Option<&'a str> {
        let rest = &self.source[self.at..end];
        let first = rest.chars().next()?;
        let (kind, length) = if first == '\'' && self.backslashes_escape {
            (Kind::Quoted, escaped_length(rest))
        } else if rest.starts_with("E'") || rest.starts_with("e'") {
            (Kind::Quoted, 1 + escaped_length(&rest[1..]))
        } else if matches!(first, '\'' | '"') {
            (Kind::Quoted, enclosed_length(rest, &rest[..1]))
        } else if let Some(tag) = dollar_tag(rest) {
            (Kind::Quoted, enclosed_length(rest, tag))
        } else if let Some(length) = typographic_length(rest, first) {
            (Kind::TypographicQuoted, length)
        } else if rest.starts_with("--") {
            (Kind::Comment, rest.find(['\r', '\n']).unwrap_or(rest.len()))
        } else if rest.starts_with("/*") {
            (Kind::Comment, comment_length(rest))
        } else if is_in_word(first) {
            (code, rest.find(|c| !is_in_word(c) && c != '$').unwrap_or(rest.len()))
        } else {
            (code, first.len_utf8())
        };
        self.take(kind, length);
        let is_quoted = matches!(kind, Kind::Quoted | Kind::TypographicQuoted);
        (is_quoted || is_in_word(first)).then(|| &rest[..length])
    }

    fn take(&mut self, kind: Kind, length: usize) {
        let range = self.at..self.at + length;
        self.at = range.end;
        match self.outline.pieces.last_mut() {
            Some((last, before))
                if *last == kind && matches!(kind, Kind::Sql | Kind::OtherCode) =>
            {
                before.end = range.end;
            }
            _ => self.outline.pieces.push((kind, range)),
        }
    }

    fn end_statement(&mut self) {
        let last = self.words.len().saturating_sub(1);
        if self.starts_with(&["copy"]) {
            self.expects_data |= self.words.windows(2).any(|pair| are(pair, &["from", "stdin"]));
        } else if self.starts_with(&["create", "tablespace"]) {
            self.outline.tablespaces.push(self.statement_start..self.at);
        } else if self.starts_with(&["set"]) {
            if self.position("client_encoding").or(self.position("names")).is_some_and(|at| at < 3)
            {
                self.set_encoding(last);
            } else if self.position("standard_conforming_strings").is_some() {
                self.backslashes_escape = unquoted(self.words[last]).eq_ignore_ascii_case("off");
            }
        } else if let Some(at) = self.position("set_config")
            && are(&self.words[at + 1..], &["'client_encoding'"])
        {
            self.set_encoding(at + 2);
        }
        self.words.clear();
    }

    fn set_encoding(&mut self, word: usize) {
        let name = self.words.get(word).map_or("default", |name| unquoted(name));
        // `utf` is the first word of `\encoding utf-8`.
        if !["utf", "utf8", "utf-8", "unicode", "default"].contains(&&*name.to_lowercase()) {
            self.outline.other_encoding = Some(crate::text::one_line(name));
        }
    }

    /// Whether the dollar-quoted text that begins here is the code of a routine in SQL or PL/pgSQL.
    fn starts_sql_body(&self, tag: &str) -> bool {
        let is_routine = |word: &&str| are(&[word], &["function"]) || are(&[word], &["procedure"]);
        let is_body = match self.words.last() {
            Some(last) if last.starts_with('$') => false,
            Some(_) if self.starts_with(&["do"]) => self.words.len() <= 3,
            Some(last) => are(&[last], &["as"]) && self.words.iter().take(4).any(is_routine),
            None => false,
        };
        if !is_body {
            return false;
        }
        let rest = &self.source[self.at..];
        let after = &rest[enclosed_length(rest, tag)..];
        let after = up_to(&after[..after.floor_char_boundary(256)], ";").split_whitespace();
        let before = self.words.iter().copied().skip(self.words.len().saturating_sub(32));
        let mut words = before.chain(after).skip_while(|word| !are(&[word], &["language"]));
        words
            .nth(1)
            .is_none_or(|language| matches!(&*unquoted(language).to_lowercase(), "sql" | "plpgsql"))
    }

    fn starts_with(&self, words: &[&str]) -> bool {
        are(&self.words, words)
    }

    fn position(&self, wanted: &str) -> Option<usize> {
        self.words.iter().position(|word| word.eq_ignore_ascii_case(wanted))
    }
}

/// Whether `words` begin with `wanted`, in any case.
fn are(words: &[&str], wanted: &[&str]) -> bool {
    words.len() >= wanted.len() && words.iter().zip(wanted).all(|(a, b)| a.eq_ignore_ascii_case(b))
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(|c| !is_in_word(c))
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn up_to<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(before, _)| before)
}

/// The length of a text from its opening `quote` through the next one.
fn enclosed_length(text: &str, quote: &str) -> usize {
    text[quote.len()..].find(quote).map_or(text.len(), |at| at + 2 * quote.len())
}

/// The length of a literal in which a backslash escapes the next character.
fn escaped_length(text: &str) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, c)) = characters.next() {
        if c == '\\' || text[at..].starts_with("''") {
            characters.next();
        } else if c == '\'' {
            return at + 1;
        }
    }
    text.len()
}

/// The length of a text in typographic quotes, if they close on the same line.
fn typographic_length(text: &str, first: char) -> Option<usize> {
    let quote = plain_quote(first)?;
    let line = text.char_indices().skip(1).take_while(|(_, c)| *c != '\n');
    let (at, last) =
        line.take(limits::TEXT_CHARS).find(|(_, c)| plain_quote(*c).unwrap_or(*c) == quote)?;
    Some(at + last.len_utf8())
}

/// PostgreSQL's block comments nest.
fn comment_length(text: &str) -> usize {
    let (mut depth, mut at) = (0, 0);
    while let Some(pair) = text.as_bytes().get(at..at + 2) {
        match pair {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" if depth == 1 => return at + 2,
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    text.len()
}

fn dollar_tag(text: &str) -> Option<&str> {
    let name =
        text.strip_prefix('$').filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()))?;
    let length = name.find(|c| !is_in_word(c))?;
    name[length..].starts_with('$').then(|| &text[..length + 2])
}

fn copy_data_length(text: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        length += line.len();
        if line.trim_ascii_end() == "\\." {
            break;
        }
    }
    length
}
