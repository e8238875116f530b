//! Splits C, and the grammars and scanners that hold C, into tokens without comments.

use std::borrow::Cow;

#[derive(Clone, Debug)]
pub struct Token<'a> {
    /// A whole directive is one token, with single spaces.
    pub text: Cow<'a, str>,
    /// It counts from 1.
    pub line: u32,
}

impl Token<'_> {
    /// The directive's keyword and what follows it, such as `ifdef` and `USE_ICU`.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let text = self.text.strip_prefix('#')?.trim_start();
        let (keyword, rest) = text.split_at(text.find(|it| !is_in_word(it)).unwrap_or(text.len()));
        Some((keyword, rest.trim_start()))
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(is_in_word)
    }
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_in_word(it)).filter(|word| !word.is_empty())
}

pub fn split(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest, mut line) = (Vec::<Token>::new(), source, 1);
    let (mut is_line_start, mut is_in_directive) = (true, false);
    while !rest.is_empty() {
        let (length, is_space) = next_piece(rest);
        let (piece, after) = rest.split_at(length);
        if piece == "\n" {
            (is_line_start, is_in_directive) = (true, false);
        } else if is_in_directive && let Some(Token { text, .. }) = tokens.last_mut() {
            if !is_space {
                text.to_mut().push_str(piece);
            } else if !text.ends_with(' ') {
                text.to_mut().push(' ');
            }
        } else if !is_space {
            is_in_directive = is_line_start && piece == "#";
            is_line_start = false;
            tokens.push(Token { text: piece.into(), line });
        }
        line += piece.bytes().filter(|byte| *byte == b'\n').count() as u32;
        rest = after;
    }
    for token in &mut tokens {
        if let Cow::Owned(directive) = &mut token.text {
            directive.truncate(directive.trim_end().len());
        }
    }
    tokens
}

/// The length of what `text` begins with, and whether that only separates tokens.
fn next_piece(text: &str) -> (usize, bool) {
    match text.as_bytes() {
        [b'/', b'*', ..] => (text[2..].find("*/").map_or(text.len(), |end| end + 4), true),
        [b'/', b'/', ..] => (text.find('\n').unwrap_or(text.len()), true),
        [b'\\', b'\n', ..] => (2, true),
        [b'\\', b'\r', b'\n', ..] => (3, true),
        // A scanner's patterns escape braces and quotes.
        [b'\\', escaped, ..] if escaped.is_ascii() => (2, false),
        [b'"' | b'\'', ..] => (literal_length(text.as_bytes()), false),
        [first, ..] if first.is_ascii_whitespace() => (1, true),
        _ => match text.find(|it| !is_in_word(it)).unwrap_or(text.len()) {
            0 => (text.ceil_char_boundary(1), false),
            length => (length, false),
        },
    }
}

/// A quote that its line does not close stands alone, as in a scanner's `[^']`.
fn literal_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(byte) = text.get(at).filter(|byte| **byte != b'\n') {
        at += if *byte == b'\\' { 2 } else { 1 };
        if *byte == text[0] {
            return at;
        }
    }
    1
}
