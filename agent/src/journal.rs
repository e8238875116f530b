//! A run's events, on disk as they happen, so that a kill or a lost connection loses none.

use crate::files;
use anyhow::{Context, Result};
use patchbench_model::{Event, Finding, RunResult};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Where a run's events go.
pub trait Sink {
    fn record(&mut self, event: &Event) -> Result<()>;
}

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

/// Keeps a result and its sink in step.
pub struct Recorder<'a> {
    result: &'a mut RunResult,
    sink: &'a mut dyn Sink,
}

impl<'a> Recorder<'a> {
    pub fn new(result: &'a mut RunResult, sink: &'a mut dyn Sink) -> Self {
        Self { result, sink }
    }

    pub fn result(&self) -> &RunResult {
        self.result
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.sink.record(&event)?;
        self.result.apply(event);
        Ok(())
    }

    /// Records a finding, once for each kind, cell and variant.
    pub fn note(&mut self, finding: Finding) -> Result<()> {
        let subject = |finding: &Finding| (finding.kind, finding.cell, finding.variant);
        if self.result.findings.iter().any(|known| subject(known) == subject(&finding)) {
            Ok(())
        } else {
            self.record(Event::Finding(finding))
        }
    }
}
