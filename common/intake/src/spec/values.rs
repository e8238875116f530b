//! Numbers and lists as people type them.

use crate::Error;
use crate::text::plain_quote;
use patchbench_model::{Value, limits};

/// Before an axis's value, it keeps what follows as text, as in `text:5m`.
pub const TEXT_PREFIX: &str = "text:";

/// Reads a flag such as `rows=10,1k`.
pub fn axis(flag: &str) -> Result<(String, Vec<Value>), Error> {
    let parts = flag.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    let (name, values) = parts.ok_or_else(|| {
        Error::new(format!("`{flag}` is not an axis with its values; write it like rows=10,1000"))
    })?;
    Ok((name.trim().to_owned(), axis_values(values)?))
}

/// Reads values such as `10, 1k` or `logged, unlogged`. Quotes keep a value's commas in it.
pub fn axis_values(text: &str) -> Result<Vec<Value>, Error> {
    let text = text.trim();
    let text = text.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(text);
    let mut values = Vec::new();
    for item in split_outside_quotes(text.trim().trim_end_matches([',', ';'])) {
        let item = item.trim();
        let is_numeric = |word: &str| number(word).is_some() || is_digit_group(word);
        if let Some(text) = unquoted(item) {
            values.push(listed(text));
        } else if item.starts_with(TEXT_PREFIX) {
            values.push(listed(item));
        } else if item.is_empty() {
            return Err(Error::new("an axis has an empty value; list values like 10,1000"));
        } else if item.split_whitespace().all(is_numeric) {
            for word in item.split_whitespace() {
                values.push(number(word).ok_or_else(|| {
                    Error::new(format!(
                        "`{text}` could be one number or several; write numbers without \
                         separators, as 1000 or 1k, and put commas between them"
                    ))
                })?);
            }
        } else {
            let word = || item.parse().map_or_else(|_| Value::Text(item.to_owned()), Value::Bool);
            values.push(number(item).unwrap_or_else(word));
        }
        if values.len() > limits::CELLS {
            return Err(Error::new(format!(
                "an axis is past the limit of {} cells",
                limits::CELLS
            )));
        }
    }
    Ok(values)
}

/// Such as the `000` of `1,000` or the `050` of `1 050`.
fn is_digit_group(word: &str) -> bool {
    word.len() == 3 && word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_quote(c: char) -> bool {
    matches!(plain_quote(c).unwrap_or(c), '"')
}

fn split_outside_quotes(text: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    text.split(move |c| {
        is_quoted ^= is_quote(c);
        !is_quoted && matches!(c, ',' | ';' | '\n')
    })
}

fn unquoted(item: &str) -> Option<&str> {
    item.strip_prefix(is_quote)?.strip_suffix(is_quote)
}

/// A quoted item of an axis's list: a whole number if it reads as one, and else as written.
pub fn listed(text: &str) -> Value {
    if let Some(text) = text.strip_prefix(TEXT_PREFIX) {
        return Value::Text(text.to_owned());
    }
    let is_plain_decimal = text.contains('.') && text.parse::<f64>().is_ok();
    match number(text) {
        Some(whole @ Value::Int(_)) if !is_plain_decimal => whole,
        _ => Value::Text(text.to_owned()),
    }
}

/// Reads `1000`, `1_000`, `1k`, `1.5M`, `1e6` or `0.5`. Whole numbers come as integers.
pub fn number(text: &str) -> Option<Value> {
    let text = text.trim();
    let (digits, exponent) = match text.strip_suffix(['k', 'K']) {
        Some(digits) => (digits, "e3"),
        None => text.strip_suffix(['m', 'M']).map_or((text, ""), |digits| (digits, "e6")),
    };
    let unsigned = digits.strip_prefix(['-', '+']).unwrap_or(digits).as_bytes();
    // A leading zero marks a code, such as 007.
    if !matches!(unsigned, [b'1'..=b'9' | b'.', ..] | [b'0'] | [b'0', b'.', ..]) {
        return None;
    }
    let written = digits.trim_end().replace('_', "") + exponent;
    if !written.contains(['.', 'e', 'E']) {
        return written.parse().ok().map(Value::Int);
    }
    written.parse().ok().and_then(decimal)
}

pub fn decimal(number: f64) -> Option<Value> {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let is_whole = number.fract() == 0.0 && number.abs() <= EXACT;
    number.is_finite().then_some(if is_whole {
        Value::Int(number as i64)
    } else {
        Value::Float(number)
    })
}

/// Reads a list of CPUs as `taskset` writes it: `0-3,8`.
pub fn cpus(text: &str) -> Result<Vec<Value>, Error> {
    let mut cpus = Vec::new();
    for item in text.split([',', ' ']).filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        match (first.parse::<usize>(), last.parse::<usize>()) {
            (Ok(first), Ok(last)) if first <= last && last.max(cpus.len()) < limits::CPUS => {
                cpus.extend((first..=last).map(|cpu| Value::Int(cpu as i64)));
            }
            _ => {
                return Err(Error::new(format!(
                    "`{text}` is not a list of CPUs below {}; write it like \"0-3,8\"",
                    limits::CPUS
                )));
            }
        }
    }
    Ok(cpus)
}
