//! Values, and their conversions to each other and to and from text.

use bytes::BytesMut;
use std::fmt::Write as _;
use std::io::Write as _;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Double(f64),
}

impl Value {
    pub fn parse(text: &str) -> Option<Self> {
        let number = text.trim_ascii_start();
        let digits = number.strip_prefix(['+', '-']).unwrap_or(number);
        if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return number.parse().ok().map(Self::Integer);
        }
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        let abbreviates = |word: &str| word.get(..text.len()).is_some_and(is);
        if is("null") {
            Some(Self::Null)
        } else if abbreviates("true") || abbreviates("yes") || is("on") {
            Some(Self::Boolean(true))
        } else if abbreviates("false") || abbreviates("no") || is("off") || is("of") {
            Some(Self::Boolean(false))
        } else {
            number.parse().ok().map(Self::Double)
        }
    }

    pub fn write(self, out: &mut BytesMut) {
        match self {
            Self::Null => out.extend_from_slice(b"NULL"),
            Self::Boolean(truth) => out.extend_from_slice(if truth { b"true" } else { b"false" }),
            Self::Integer(number) => {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
            }
            Self::Double(number) => write_double(number, out),
        }
    }

    /// As a condition of `\if` or `CASE`, where any value will do.
    pub fn is_true(self) -> bool {
        match self {
            Self::Null => false,
            Self::Boolean(truth) => truth,
            Self::Integer(number) => number != 0,
            Self::Double(number) => number != 0.0,
        }
    }

    pub fn boolean(self) -> Result<bool, String> {
        match self {
            Self::Boolean(truth) => Ok(truth),
            _ => Err("AND, OR and NOT need booleans; compare the number, as in `:x <> 0`".into()),
        }
    }

    pub fn integer(self) -> Result<i64, String> {
        if let Self::Integer(number) = self {
            return Ok(number);
        }
        let rounded = self.double()?.round_ties_even();
        let range = i64::MIN as f64..-(i64::MIN as f64);
        let fitting = range.contains(&rounded).then_some(rounded as i64);
        fitting.ok_or_else(|| format!("{rounded:e} does not fit a 64-bit integer"))
    }

    pub fn double(self) -> Result<f64, String> {
        match self {
            Self::Integer(number) => Ok(number as f64),
            Self::Double(number) => Ok(number),
            Self::Null => Err("a number is needed here, not NULL".into()),
            Self::Boolean(_) => Err("a number is needed here; convert a boolean with CASE".into()),
        }
    }
}

/// As C's `%.15g`, with PostgreSQL's words for what is not finite.
fn write_double(number: f64, out: &mut BytesMut) {
    const DIGITS: i32 = 15;
    if !number.is_finite() {
        let infinity = if number < 0.0 { "-Infinity" } else { "Infinity" };
        return out.extend_from_slice(if number.is_nan() { "NaN" } else { infinity }.as_bytes());
    }
    let mut buffer = [0; 32];
    let scientific = print(&mut buffer, format_args!("{number:.*e}", DIGITS as usize - 1));
    let (mantissa, exponent) = scientific.split_once('e').expect("scientific notation");
    let exponent: i32 = exponent.parse().expect("a whole exponent");
    if (-4..DIGITS).contains(&exponent) {
        let decimals = (DIGITS - 1 - exponent) as usize;
        let plain = print(&mut buffer, format_args!("{number:.decimals$}"));
        out.extend_from_slice(without_trailing_zeros(plain).as_bytes());
    } else {
        let _ = write!(out, "{}e{exponent:+03}", without_trailing_zeros(mantissa));
    }
}

fn print<'a>(buffer: &'a mut [u8; 32], number: std::fmt::Arguments) -> &'a str {
    let mut cursor = std::io::Cursor::new(&mut buffer[..]);
    cursor.write_fmt(number).expect("15 digits fit");
    let length = cursor.position() as usize;
    str::from_utf8(&buffer[..length]).expect("digits are ASCII")
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}
