//! A child while it runs.

use crate::os::cancel::Cancel;
use crate::os::files;
use anyhow::Result;
use std::fs::File;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// How much of a child's output is read at most: its end.
pub const OUTPUT_LIMIT: u64 = 32 << 20;

/// Dropping it ends the process and all its descendants, and waits for that.
pub struct Child {
    pub(super) supervisor: std::process::Child,
    pub(super) output: File,
    pub(super) cancel: Cancel,
}

impl Child {
    /// Every process of this child descends from this one.
    pub fn supervisor_pid(&self) -> u32 {
        self.supervisor.id()
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.supervisor.try_wait(), Ok(None))
    }

    /// `None` if it still runs after `timeout`.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Result<Option<ExitStatus>> {
        let started = Instant::now();
        loop {
            let status = self.supervisor.try_wait()?;
            if status.is_some() || timeout.is_some_and(|timeout| started.elapsed() > timeout) {
                return Ok(status);
            }
            self.cancel.check()?;
            // Prompt for short commands, and next to idle during a trial.
            std::thread::sleep(
                (started.elapsed() / 20)
                    .clamp(Duration::from_micros(200), Duration::from_millis(20)),
            );
        }
    }

    pub fn output(&self) -> &File {
        &self.output
    }

    pub fn output_from(&self, offset: u64) -> String {
        files::text_from(&self.output, offset, OUTPUT_LIMIT)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // `wait` closes the supervisor's standard input, which is its signal.
        let _ = self.supervisor.wait();
    }
}
