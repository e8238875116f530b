//! Text as editors, mail clients and spreadsheets save it.

use crate::Error;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use patchbench_model::limits;
use std::borrow::Cow;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Reads UTF-8, UTF-16 or else Windows-1252, dropping byte-order marks and ending lines with LF.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, Error> {
    check_size(name, bytes, limits::UPLOAD_BYTES)?;
    let text = match utf16(bytes) {
        Some(text) => text.map_err(|error| error.in_file(name))?.into(),
        None => eight_bit(bytes).map_err(|error| error.in_file(name))?,
    };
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

/// The text, if the bytes are UTF-16: by their mark, or by the zero in every other byte of ASCII.
pub(crate) fn utf16(bytes: &[u8]) -> Option<Result<String, Error>> {
    let start = &bytes[..bytes.len().min(256)];
    let zeros = |first| start.iter().skip(first).step_by(2).filter(|byte| **byte == 0).count();
    let mostly = |first| zeros(first) * 4 > start.len() && zeros(1 - first) * 16 <= start.len();
    let (encoding, mark) = match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding == UTF_8 => return None,
        Some(marked) => marked,
        None if mostly(1) => (UTF_16LE, 0),
        None if mostly(0) => (UTF_16BE, 0),
        None => return None,
    };
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    Some(text.map(Cow::into_owned).ok_or_else(|| {
        Error::new("this looks like UTF-16 but is damaged or cut short; save it as UTF-8 text")
    }))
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
