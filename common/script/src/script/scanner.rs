//! Finds where SQL commands and backslash commands end, by psql's rules.

use super::is_space;
use crate::variables::{continues_name, split_while, starts_name};

pub struct Scanner<'a> {
    rest: &'a str,
    /// Where `rest` begins.
    pub line: usize,
}

/// SQL up to and including its semicolon, or up to a backslash command.
#[derive(Default)]
pub struct Command<'a> {
    pub text: String,
    /// For each statement, its tokens outside parentheses, without spaces and comments.
    pub statements: Vec<Vec<&'a str>>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.bytes().filter(|byte| *byte == b'\n').count();
        self.rest = rest;
        taken
    }

    /// With its line ending.
    pub fn take_line(&mut self) -> &'a str {
        self.take(self.rest.find('\n').map_or(self.rest.len(), |end| end + 1))
    }

    /// Skips spaces and `--` comments.
    pub fn skip_blanks(&mut self) {
        while self.rest.starts_with(is_space) || self.rest.starts_with("--") {
            self.take(token_length(self.rest).unwrap_or(1));
        }
    }

    pub fn at_backslash_command(&self) -> bool {
        self.rest.strip_prefix('\\').is_some_and(|after| !after.starts_with([';', ':']))
    }

    /// The rest of the line after the backslash, joined with the lines that continue it.
    pub fn backslash_command(&mut self) -> String {
        self.take(1);
        let mut command = String::new();
        loop {
            let line = self.take_line();
            match line.strip_suffix("\\\n").or_else(|| line.strip_suffix("\\\r\n")) {
                Some(continued) => command.extend([continued, " "]),
                None => return command + line,
            }
        }
    }

    /// On an error, `line` is where the unclosed quote or comment opens.
    pub fn token(&mut self) -> Result<&'a str, String> {
        let length = token_length(self.rest).ok_or_else(|| {
            let opening = self.rest.lines().next().unwrap_or_default();
            format!("the quote or comment that begins `{opening:.20}` never ends; close it")
        })?;
        Ok(self.take(length))
    }

    pub fn sql(&mut self) -> Result<Command<'a>, String> {
        let (mut command, mut tokens) = (Command::default(), Vec::new());
        let (mut parentheses, mut blocks) = (0_usize, 0_usize);
        while !self.rest.is_empty() && !self.at_backslash_command() {
            let token = self.token()?;
            command.text.push_str(token.strip_prefix('\\').unwrap_or(token));
            match token {
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                _ if parentheses > 0 || is_blank(token) => {}
                ";" if blocks == 0 => break,
                "\\;" if blocks == 0 => command.statements.push(std::mem::take(&mut tokens)),
                _ => {
                    tokens.push(token);
                    blocks = open_blocks(blocks, &tokens);
                }
            }
        }
        command.statements.push(tokens);
        Ok(command)
    }
}

pub fn is_blank(token: &str) -> bool {
    token.starts_with(is_space) || token.starts_with("--") || token.starts_with("/*")
}

pub fn begins_with(tokens: &[&str], words: &[&str]) -> bool {
    tokens.len() >= words.len() && tokens.iter().zip(words).all(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// A routine's body may be `BEGIN ATOMIC ...; END`, unquoted, and in it `CASE` has an `END` too.
fn open_blocks(before: usize, tokens: &[&str]) -> usize {
    let creates = |kind| {
        begins_with(tokens, &["create", kind])
            || begins_with(tokens, &["create", "or", "replace", kind])
    };
    let last_is = |word| tokens.last().is_some_and(|last| last.eq_ignore_ascii_case(word));
    if !creates("function") && !creates("procedure") {
        0
    } else if last_is("begin") || (last_is("case") && before > 0) {
        before + 1
    } else {
        before.saturating_sub(last_is("end").into())
    }
}

/// `None` for a quote or comment that never ends.
fn token_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [] => Some(0),
        [b'-', b'-', ..] => Some(text.find(['\n', '\r']).unwrap_or(text.len())),
        [b'/', b'*', ..] => comment_length(text.as_bytes()),
        [b'\'' | b'"', ..] => quoted_length(text.as_bytes(), Backslash::IsText),
        [b'e' | b'E', b'\'', ..] => {
            Some(1 + quoted_length(&text.as_bytes()[1..], Backslash::Escapes)?)
        }
        [b'$', ..] => dollar_quoted_length(text),
        [b'\\', b';' | b':', ..] => Some(2),
        [first, ..] if starts_name(*first) => {
            Some(split_while(text, |byte| continues_name(byte) || byte == b'$').0.len())
        }
        _ => Some(1),
    }
}

fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match text.get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

#[derive(Clone, Copy, PartialEq)]
enum Backslash {
    IsText,
    Escapes,
}

fn quoted_length(text: &[u8], backslash: Backslash) -> Option<usize> {
    let (quote, mut at) = (text[0], 1);
    loop {
        at += match *text.get(at)? {
            b'\\' if backslash == Backslash::Escapes => 2,
            byte if byte != quote => 1,
            _ if text.get(at + 1) == Some(&quote) => 2,
            _ => return Some(at + 1),
        };
    }
}

fn dollar_quoted_length(text: &str) -> Option<usize> {
    let (tag, after) = split_while(&text[1..], continues_name);
    match after.strip_prefix('$') {
        Some(body) if !tag.starts_with(|first: char| first.is_ascii_digit()) => {
            let delimiter = &text[..tag.len() + 2];
            Some(body.find(delimiter)? + 2 * delimiter.len())
        }
        _ => Some(1),
    }
}
