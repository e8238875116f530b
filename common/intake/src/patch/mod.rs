//! Patches as they arrive on the mailing list: finding them, ordering them and applying them.

mod apply;
mod binary;
mod diff;
mod gaps;
mod group;
mod hunk;
mod label;
mod mail;
mod place;
mod series;
mod target;
mod unpack;

pub use apply::{Applied, SourceFile, apply};
pub(crate) use series::stacks;
pub use series::{Series, UNVERSIONED, series};

use std::borrow::Cow;

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

fn lossy(line: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(line.trim_ascii_end())
}

/// A line of a patch, made fit for a message on a terminal.
fn shown(line: &[u8]) -> String {
    let start = lossy(&line[..line.len().min(200)]);
    start.replace(|c: char| c.is_control() && c != '\t', "?")
}
