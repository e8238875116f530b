//! Samples that people measured with their own scripts, in the shapes and dialects that they have.
//!
//! Each file becomes a `Table` of texts, whose shape decides the roles of its columns in a `Sheet`.
//! The files' sheets are joined, and their rows become trials.

mod checks;
mod direction;
mod header;
mod hyperfine;
mod labels;
mod metrics;
mod names;
mod number;
mod pgbench;
mod records;
mod shape;
mod sheet;
mod trials;
mod values;
mod wide;

use crate::{Error, path, text};
use patchbench_model::{Better, RunResult};
use sheet::Sheet;
use std::collections::HashSet;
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
    /// By default what the value's name or unit says. Where they say nothing, higher is assumed,
    /// and the result has a finding that says so.
    pub better: Option<Better>,
    /// In a table with a column for each variant, those columns, the base's first.
    pub variant_columns: Vec<String>,
}

/// The same bytes and options always give the same result, its id and time included.
pub fn read(name: &str, bytes: &[u8], options: &Options) -> Result<RunResult, Error> {
    read_files(&[(name, bytes)], options).map(|(result, _)| result)
}

/// Whether a file is for [`read`]. Of JSON, only hyperfine's is.
pub fn holds_samples(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    let object = start.trim_start_matches('\u{feff}').trim_start().strip_prefix('{');
    object.is_none_or(|keys| keys.trim_start().starts_with("\"results\""))
}

/// Joins files, given by their paths, and also gives what the user should be told about how they
/// were read. Among several files, one that names no variants holds the variant of its own name.
pub fn read_files(
    files: &[(&str, &[u8])],
    options: &Options,
) -> Result<(RunResult, Vec<String>), Error> {
    let texts = files.iter().map(|(name, bytes)| Ok(plain(&text::decode(name, bytes)?)));
    let texts = texts.collect::<Result<Vec<_>, Error>>()?;
    let variants = variant_names(files)?;
    let (mut sheets, mut notes) = (Vec::new(), Vec::new());
    for (((name, _), text), variant) in files.iter().zip(&texts).zip(&variants) {
        let variant = (files.len() > 1).then_some(variant.as_str());
        let table = if hyperfine::is_export(text) {
            hyperfine::read(name, text, options, variant.is_some())
        } else if pgbench::is_output(text) {
            pgbench::read(name, text, options, variant.is_some())
        } else {
            header::read(name, text, options)
        };
        let sheet = table.and_then(|table| shape::sheet(table, options, variant, &mut notes));
        sheets.push(sheet.map_err(|error| error.in_file(name))?);
    }
    let names: Vec<&str> = files.iter().map(|(name, _)| *name).collect();
    let result =
        trials::assemble(Sheet::join(sheets)?, options.better, &mut notes).map_err(|error| {
            if error.file.is_some() { error } else { error.in_file(&names.join(", ")) }
        })?;
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    Ok((result, notes))
}

/// The files' names without their extensions, or their folders' where that tells them apart.
fn variant_names(files: &[(&str, &[u8])]) -> Result<Vec<String>, Error> {
    let stem = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        // The end of `18.6` is no extension.
        let is_extension = |(_, end): &(&str, &str)| end.starts_with(char::is_alphabetic);
        name.rsplit_once('.').filter(is_extension).map_or(name, |(stem, _)| stem).to_owned()
    };
    let folder = |path: &str| path.rsplit('/').nth(1).unwrap_or(path).to_owned();
    let ways: [&dyn Fn(&str) -> String; 2] = [&stem, &folder];
    let named = |way: &dyn Fn(&str) -> String| {
        let names: Vec<String> = files.iter().map(|(name, _)| way(&path::tidy(name))).collect();
        (names.iter().collect::<HashSet<_>>().len() == names.len()).then_some(names)
    };
    ways.into_iter().find_map(named).ok_or_else(|| {
        Error::new("two of the files have the same name; give each once, named for its variant")
    })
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

/// The first few of a user's names, for a message.
fn all_quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names = names.into_iter().filter(|name| !name.is_empty()).take(20);
    names.map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}
