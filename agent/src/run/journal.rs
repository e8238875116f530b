//! A run's events, on disk as they happen, so that a kill or a lost connection loses none.

use crate::os::files;
use crate::rounds::recorder::Sink;
use anyhow::{Context, Result};
use patchbench_model::result::raise_format;
use patchbench_model::{Event, Features, RunResult};
use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

/// A result file in its unfinished form, which `RunResult::parse` reads at any moment.
pub struct Journal {
    path: PathBuf,
    file: File,
    /// Its first line is known to name the format that can hold features.
    is_raised: bool,
}

impl Journal {
    pub fn create(path: &Path, result: &RunResult) -> Result<Self> {
        files::replace(path, &result.to_json())?;
        Self::append_to(path)
    }

    fn append_to(path: &Path) -> Result<Self> {
        let file = File::options().append(true).open(path)?;
        // The lock only tells others that the run goes on, so a file system without locks will do.
        let _ = file.try_lock_shared();
        Ok(Self { path: path.into(), file, is_raised: false })
    }

    /// Whether a run is still writing this file.
    pub fn is_in_use(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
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
        let journal = Self::append_to(path)?;
        journal.file.set_len(bytes.len() as u64)?;
        Ok((journal, events))
    }

    /// An earlier release then says to upgrade, instead of calling the journal damaged.
    fn raise_format(&mut self) -> Result<()> {
        let mut bytes = files::read(&self.path)?;
        if raise_format(&mut bytes) {
            files::replace(&self.path, &bytes)?;
            *self = Self::append_to(&self.path)?;
        }
        self.is_raised = true;
        Ok(())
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
        if !self.is_raised && !Features::of_event(event).is_empty() {
            self.raise_format()?;
        }
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        self.file.write_all(&line).with_context(|| format!("cannot write {}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use patchbench_model::{Finding, FindingKind};

    #[test]
    fn the_first_line_names_the_format_that_the_events_need() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.json");
        let start = include_bytes!("../../../server/tests/fixtures/format-1/result.json");
        let mut result = RunResult::parse(start).unwrap();
        let mut journal = Journal::create(&path, &result).unwrap();
        for (kind, format) in [
            (FindingKind::OtherLoad, 1),
            (FindingKind::DataDiffers, 2),
            (FindingKind::PatchFuzz, 2),
        ] {
            let event =
                Event::Finding(Finding { kind, cell: None, variant: None, detail: String::new() });
            journal.record(&event).unwrap();
            result.apply(event);
            let text = std::fs::read_to_string(&path).unwrap();
            assert!(text.starts_with(&format!("{{\"patchbench_result\":{format},")), "{kind:?}");
            assert_eq!(RunResult::parse(text.as_bytes()).unwrap(), result);
        }
    }
}
