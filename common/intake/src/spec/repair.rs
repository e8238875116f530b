//! Turns what people type or paste into TOML, line for line. Valid TOML keeps its meaning.

use crate::text::{is_invisible, is_odd_space, plain_quote};
use toml::de::DeValue;

pub fn repair(source: &str) -> String {
    let visible = source.chars().filter(|c| !is_invisible(*c));
    let source: String = visible.map(|c| if is_odd_space(c) { ' ' } else { c }).collect();
    let mut repaired = String::new();
    // The arrays and inline tables that are open.
    let mut open = Vec::new();
    let mut expects_value = false;
    let mut rest = source.as_str();
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        let mut replacement = None;
        match c {
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            // The fence around a spec that was copied from Markdown.
            '`' if !expects_value && rest.starts_with("```") => {
                (length, replacement) =
                    (rest.find('\n').unwrap_or(rest.len()), Some(String::new()));
            }
            '=' => expects_value = true,
            '[' | '{' if expects_value => {
                open.push(c);
                expects_value = c == '[';
            }
            ']' | '}' => {
                open.pop();
                expects_value = false;
            }
            ',' => expects_value = open.last() == Some(&'['),
            '\n' if open.is_empty() => expects_value = false,
            ' ' | '\t' | '\n' => {}
            _ if matches!(c, '"' | '\'') || plain_quote(c).is_some() => {
                (length, replacement) = string(rest, c);
                expects_value = false;
            }
            _ if expects_value => {
                let word = bare_value(rest, open.last());
                (length, replacement) = (word.len(), needs_quotes(word).then(|| quoted(word)));
                expects_value = false;
            }
            _ => {}
        }
        repaired.push_str(replacement.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    repaired
}

/// A TOML string on one line, in which `repair` finds nothing to change.
pub fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || is_odd_space(c) || is_invisible(c) => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The length of the string that starts `text`, and what to write if it is not valid TOML.
fn string(text: &str, opener: char) -> (usize, Option<String>) {
    let quote = plain_quote(opener).unwrap_or(opener);
    let triple = quote.to_string().repeat(3);
    if text.starts_with(&triple) {
        let end = closing(text, 3, &triple).unwrap_or(text.len());
        return (text.len() - text[end..].trim_start_matches(quote).len(), None);
    }
    let ends_value = |end: usize| {
        let after = text[end..].trim_start_matches([' ', '\t']);
        after.is_empty() || after.starts_with([',', ']', '}', '#', '=', '.', '\n'])
    };
    if opener == quote
        && let Some(end) = closing(text, 1, &triple[..1])
        && ends_value(end)
        && DeValue::parse(&text[..end]).is_ok()
    {
        return (end, None);
    }
    // Its quotes are typographic or its backslashes are meant as such, as in `"v3\0001.patch"`.
    let start = opener.len_utf8();
    let line = text.char_indices().skip(1).take_while(|(_, c)| *c != '\n');
    for (at, c) in line.filter(|(_, c)| plain_quote(*c).unwrap_or(*c) == quote) {
        let end = at + c.len_utf8();
        if ends_value(end) {
            return (end, Some(quoted(&text[start..at])));
        }
        if c == quote {
            break;
        }
    }
    (text.find('\n').unwrap_or(text.len()), None)
}

/// The offset just past the first `delimiter` from `start` on that is not escaped.
fn closing(text: &str, start: usize, delimiter: &str) -> Option<usize> {
    let mut characters = text.char_indices().skip(start);
    while let Some((at, c)) = characters.next() {
        if text[at..].starts_with(delimiter) {
            return Some(at + delimiter.len());
        } else if c == '\\' && delimiter.starts_with('"') {
            characters.next();
        } else if c == '\n' && delimiter.len() == 1 {
            break;
        }
    }
    None
}

/// Outside an array, a value runs on over commas, as in `{ clients = 1,4,8, rows = 10 }`.
fn bare_value<'a>(text: &'a str, within: Option<&char>) -> &'a str {
    let stops: &[char] = match within {
        None => &['\n', '#'],
        Some(_) => &['\n', '#', ',', ']', '}'],
    };
    let mut end = text.find(stops).unwrap_or(text.len());
    while within == Some(&'{')
        && let Some(after) = text[end..].strip_prefix(',')
        && let Some(next) = after.split(stops).next()
        && !next.trim().is_empty()
        && !next.contains(['=', '"', '\''])
    {
        end += 1 + next.len();
    }
    text[..end].trim_end_matches([' ', '\t'])
}

/// Words that hide a missing comma, quote or line break are left for TOML to refuse.
fn needs_quotes(word: &str) -> bool {
    let is_number = |text: &str| super::values::number(text).is_some();
    let is_digits = word.bytes().all(|byte| byte.is_ascii_digit());
    let lacks_comma = word.contains(' ') && word.split_whitespace().all(is_number);
    DeValue::parse(word).is_err()
        && !(is_digits
            || lacks_comma
            || word.contains(['"', '\'', '[', '{'])
            || word.contains(" = "))
}
