//! Splits an expression into tokens.

use crate::variables::{continues_name, split_while, starts_name};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Number,
    /// With its colon.
    Variable,
    /// A keyword, a function's name or an operator.
    Word,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }
}

/// The first token of `text`, and what follows it. Any stray character is a word, for the parser
/// to refuse.
pub fn first(text: &str) -> (Token<'_>, &str) {
    let text = text.trim_start_matches(crate::script::is_space);
    let name = |from: usize| from + split_while(&text[from..], continues_name).0.len();
    let (kind, length) = match text.as_bytes() {
        [] => (Kind::End, 0),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        [b':', next, ..] if continues_name(*next) => (Kind::Variable, name(1)),
        [first, ..] if starts_name(*first) => (Kind::Word, name(0)),
        [b'<', b'>' | b'=' | b'<', ..] | [b'>', b'=' | b'>', ..] | [b'!', b'=', ..] => {
            (Kind::Word, 2)
        }
        _ => (Kind::Word, 1),
    };
    (Token { kind, text: &text[..length] }, &text[length..])
}

fn number_length(text: &str) -> usize {
    fn digits(text: &str) -> (&str, &str) {
        split_while(text, |byte| byte.is_ascii_digit())
    }
    let mut rest = digits(text).1;
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = digits(fraction).1;
    }
    if let Some(signed) = rest.strip_prefix(['e', 'E']) {
        let (exponent, after) = digits(signed.strip_prefix(['+', '-']).unwrap_or(signed));
        if !exponent.is_empty() {
            rest = after;
        }
    }
    text.len() - rest.len()
}
