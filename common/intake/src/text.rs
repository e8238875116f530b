//! Text as editors, mail clients and spreadsheets save it.

use crate::Error;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use patchbench_model::limits;
use std::borrow::Cow;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Reads UTF-8, UTF-16 or else Windows-1252, dropping byte-order marks and ending lines with LF.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, Error> {
    check_size(name, bytes, limits::UPLOAD_BYTES)?;
    let text = unicode(bytes).unwrap_or_else(|| eight_bit(bytes));
    let text = text.map_err(|error| error.in_file(name))?;
    if text.contains('\0') {
        return Err(Error::new("this is not a text file; save it as UTF-8 text").in_file(name));
    }
    // DOS tools end a file with Ctrl-Z, and joining files leaves a mark at the start of each.
    let text = text.trim_start_matches(BYTE_ORDER_MARK).trim_end_matches('\u{1a}');
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    Ok(text.replace("\n\u{feff}", "\n"))
}

pub(crate) fn check_size(name: &str, bytes: &[u8], limit: usize) -> Result<(), Error> {
    if bytes.len() > limit {
        let message = format!("the file is larger than the limit of {}", limits::size(limit));
        return Err(Error::new(message).in_file(name));
    }
    Ok(())
}

/// The text, if it has a byte-order mark or starts with an ASCII character in UTF-16.
pub(crate) fn unicode(bytes: &[u8]) -> Option<Result<Cow<'_, str>, Error>> {
    let encoding = match bytes {
        [1..=127, 0, ..] => UTF_16LE,
        [0, 1..=127, ..] => UTF_16BE,
        _ => Encoding::for_bom(bytes)?.0,
    };
    let (text, _, is_damaged) = encoding.decode(bytes);
    let damaged = || Error::new(format!("this is damaged {}; save it as UTF-8", encoding.name()));
    Some(if is_damaged { Err(damaged()) } else { Ok(text) })
}

pub(crate) fn eight_bit(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.into()),
        // Reading it as Windows-1252 would garble the characters that are UTF-8.
        Err(error) if bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()) => {
            let message = "this line is not UTF-8, though other text is; save the file as UTF-8";
            Err(Error::new(message).at_line(line_at(bytes, error.valid_up_to())))
        }
        Err(_) => Ok(WINDOWS_1252.decode_without_bom_handling(bytes).0),
    }
}

pub(crate) fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}

/// What mail clients and word processors put in place of a space.
pub(crate) fn is_odd_space(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii()
}

pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | BYTE_ORDER_MARK)
}

/// The plain quote that a typographic one stands for.
pub(crate) fn plain_quote(c: char) -> Option<char> {
    match c {
        '“' | '”' | '„' | '«' | '»' => Some('"'),
        '‘' | '’' | '‚' => Some('\''),
        _ => None,
    }
}

/// The text as a title: on one line, and no longer than the limit.
pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words = words.filter(|word| !word.is_empty()).flat_map(|word| word.chars().chain([' ']));
    words.take(limits::TITLE_CHARS).collect::<String>().trim_end().to_owned()
}
