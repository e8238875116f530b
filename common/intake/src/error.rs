//! What is wrong with an input, and where.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub file: Option<String>,
    /// Counted from one.
    pub line: Option<usize>,
    /// The spec's key at fault, such as `variants.v3.patches` or `workloads.0.axes.rows`.
    pub key: Option<String>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    pub fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn at_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Takes its key as relative to the table `parent`.
    pub(crate) fn under(self, parent: &str) -> Self {
        let key = match self.key.as_deref() {
            None | Some("") => parent.to_owned(),
            Some(key) => format!("{parent}.{key}"),
        };
        self.at_key(key)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
