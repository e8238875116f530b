//! A file's fields, sorted into columns by their roles.

use super::records::Separator;
use std::borrow::Cow;

pub(super) struct Column<'a> {
    pub name: String,
    /// One for each row.
    pub texts: Vec<Cow<'a, str>>,
}

pub(super) struct Sheet<'a> {
    pub separator: Separator,
    /// Each row's line in the file.
    pub lines: Vec<usize>,
    pub variant: Column<'a>,
    pub value: Column<'a>,
    pub round: Option<Column<'a>>,
    pub axes: Vec<Column<'a>>,
}
