//! A file's fields: first as a table of named columns, then sorted by their roles.

use super::all_quoted;
use super::names::normal;
use super::records::Separator;
use crate::Error;
use patchbench_model::limits;
use std::borrow::Cow;

/// Where a row stands.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub file: &'a str,
    /// JSON has none.
    pub line: Option<usize>,
}

impl Place<'_> {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { line: self.line, ..Error::new(message).in_file(self.file) }
    }

    /// Its name in a message about the row at `other`.
    pub fn seen_from(self, other: Self) -> String {
        match self.line {
            Some(line) if self.file == other.file => format!("line {line}"),
            Some(line) => format!("{}:{line}", self.file),
            None => self.file.into(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Column<'a> {
    /// In lower case, with single spaces.
    pub name: String,
    /// The name as it is written.
    pub heading: String,
    /// One for each row.
    pub texts: Vec<Cow<'a, str>>,
}

impl<'a> Column<'a> {
    pub fn new(heading: &str, texts: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) -> Self {
        let texts = texts.into_iter().map(Into::into).collect();
        Self { name: normal(heading), heading: heading.into(), texts }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.iter().all(|text| text.is_empty())
    }
}

pub(super) struct Table<'a> {
    /// None where a program wrote the numbers, so that a point is a decimal point.
    pub separator: Option<Separator>,
    pub header: Place<'a>,
    pub places: Vec<Place<'a>>,
    pub columns: Vec<Column<'a>>,
    /// The column with the samples, where the kind of file settles that.
    pub value: Option<&'static str>,
}

/// One row for each sample.
pub(super) struct Sheet<'a> {
    pub separator: Option<Separator>,
    pub places: Vec<Place<'a>>,
    pub variant: Column<'a>,
    pub value: Column<'a>,
    pub round: Option<Column<'a>>,
    pub axes: Vec<Column<'a>>,
}

impl Sheet<'_> {
    /// Puts the files' rows one after another.
    pub fn join(sheets: Vec<Self>) -> Result<Self, Error> {
        let mut sheets = sheets.into_iter();
        let mut whole = sheets.next().ok_or_else(|| Error::new("give a file of samples"))?;
        for sheet in sheets {
            if sheet.names() != whole.names() {
                return Err(Error::new(format!(
                    "it has the columns {}, but {} has {}; give all files the same columns",
                    all_quoted(sheet.names()),
                    whole.places[0].file,
                    all_quoted(whole.names()),
                ))
                .in_file(sheet.places[0].file));
            }
            whole.places.extend(sheet.places);
            whole.variant.texts.extend(sheet.variant.texts);
            whole.value.texts.extend(sheet.value.texts);
            for column in sheet.round.into_iter().chain(sheet.axes) {
                let own = whole.round.iter_mut().chain(&mut whole.axes);
                own.filter(|it| it.name == column.name)
                    .for_each(|it| it.texts.extend(column.texts.iter().cloned()));
            }
        }
        match whole.places.get(limits::CSV_ROWS) {
            Some(place) => Err(too_many_samples(*place)),
            None => Ok(whole),
        }
    }

    fn names(&self) -> Vec<&String> {
        let columns = [&self.value].into_iter().chain(&self.round).chain(&self.axes);
        let mut names: Vec<_> = columns.map(|column| &column.name).collect();
        names[1..].sort();
        names
    }
}

pub(super) fn too_many_samples(place: Place) -> Error {
    let limit = limits::CSV_ROWS;
    place.error(format!("the file has more than the limit of {limit} samples; split it"))
}
