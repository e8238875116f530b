//! Samples that people measured with their own scripts: one row for each, in any usual dialect.

mod header;
mod labels;
mod number;
mod records;
mod trials;
mod values;

use crate::{Error, text};
use patchbench_model::{Better, RunResult};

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
    let text = text::decode(name, bytes)?;
    header::read_sheet(&text, options)
        .and_then(|sheet| trials::assemble(&sheet, options.better))
        .map_err(|error| error.in_file(name))
}

/// A user's text, short and harmless enough for a message.
fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    let shown: String = text.chars().take(LONGEST).collect();
    let more = if shown.len() < text.len() { "..." } else { "" };
    format!("`{}{more}`", shown.replace(char::is_control, " "))
}
