//! Samples that people measured with their own scripts: one row for each, in any usual dialect.

mod header;
mod labels;
mod number;
mod records;
mod sheet;
mod trials;
mod values;

use crate::{Error, text};
use patchbench_model::{Better, RunResult};
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// By default `variant`.
    pub variant_column: Option<String>,
    /// By default `value`.
    pub value_column: Option<String>,
    /// By default `round`, if there is one.
    pub round_column: Option<String>,
    pub ignore_columns: Vec<String>,
    /// Names the columns of a file that has no header.
    pub columns: Vec<String>,
    /// By default lower where the value's column or unit is a time, and otherwise higher.
    pub better: Option<Better>,
}

/// The same bytes and options always give the same result, its id and time included.
pub fn read(name: &str, bytes: &[u8], options: &Options) -> Result<RunResult, Error> {
    let text = plain(&text::decode(name, bytes)?);
    header::read_sheet(&text, options)
        .and_then(|sheet| trials::assemble(&sheet, options.better))
        .map_err(|error| error.in_file(name))
}

/// Without a terminal's colours, and with one spelling of accented and full-width characters.
fn plain(text: &str) -> String {
    fn after_colour(piece: &str) -> &str {
        let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';');
        rest.strip_prefix('m').unwrap_or(piece)
    }
    let mut pieces = text.split("\u{1b}[");
    let text: String = pieces.next().into_iter().chain(pieces.map(after_colour)).collect();
    let narrow = |character: char| match character {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(character) - 0xfee0) as u8),
        _ => character,
    };
    if text.is_ascii() { text } else { text.nfc().map(narrow).collect() }
}

/// A user's text, short and harmless enough for a message.
fn quoted(text: &str) -> String {
    format!("`{}`", patchbench_model::words::shortened(text, 60).replace(char::is_control, " "))
}
