//! One small file for each format.

mod ascii;
pub(crate) mod csv;
mod grid;
pub(crate) mod json;
pub(crate) mod mail;
pub(crate) mod markdown;
mod outline;
mod shell;
mod slices;
pub(crate) mod text;

pub(crate) use outline::Reader;

/// Turns control characters and those that reorder or break lines into spaces.
fn one_line(text: &str) -> String {
    let disturbs =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(disturbs, " ")
}
