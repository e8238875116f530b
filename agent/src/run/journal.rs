//! A run's events, on disk as they happen, so that a kill or a lost connection loses none.

use crate::os::files;
use crate::rounds::recorder::Sink;
use anyhow::{Context, Result};
use patchbench_model::{Event, RunResult};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

/// A result file in its unfinished form, which `RunResult::parse` reads at any moment.
pub struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    pub fn create(path: &Path, result: &RunResult) -> Result<Self> {
        files::replace(path, &result.to_json())?;
        Ok(Self { path: path.into(), file: File::options().append(true).open(path)? })
    }

    /// Opens an unfinished one for more events, and returns those that it has.
    pub fn reopen(path: &Path) -> Result<(Self, Vec<Event>)> {
        let mut bytes = files::read(path)?;
        // A kill may have cut the last line short.
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        let events = bytes
            .split_inclusive(|byte| *byte == b'\n')
            .skip(1)
            .map(serde_json::from_slice)
            .collect::<Result<_, _>>()?;
        let file = File::options().append(true).open(path)?;
        file.set_len(bytes.len() as u64)?;
        Ok((Self { path: path.into(), file }, events))
    }

    pub fn sync(&self) -> Result<()> {
        Ok(self.file.sync_data()?)
    }

    /// Turns it into the finished form, one JSON object.
    pub fn close(self, result: &RunResult) -> Result<()> {
        files::replace(&self.path, &result.to_json())
    }
}

impl Sink for Journal {
    fn record(&mut self, event: &Event) -> Result<()> {
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        self.file.write_all(&line).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
