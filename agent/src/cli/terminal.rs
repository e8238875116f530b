//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use crate::os::cancel::Cancel;
use crate::os::launcher::Confinement;
use crate::run::Runner;
use crate::workspace::Observer;
use crate::workspace::cache::Cache;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use patchbench_model::Progress;
use patchbench_model::words::rough_time;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Between lines about rounds, where there is no terminal.
const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// The runner of a command that the host's own user typed. The bar goes when it is dropped.
pub fn runner(origin: PathBuf) -> Result<Runner> {
    Runner::new(
        Cache::from_env()?,
        origin,
        Confinement::Unprivileged,
        Cancel::on_signals()?,
        observer(),
    )
}

pub fn observer() -> Arc<dyn Observer> {
    let bar = ProgressBar::new(1000).with_finish(indicatif::ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(500));
    Arc::new(Terminal { bar, last_line: Mutex::new(None) })
}

/// Patches and servers write some of this, so their control characters stay out of the terminal.
pub fn say(text: &str) {
    let _ = writeln!(stderr(), "{}", printable(text));
}

/// Whether standard output and standard error end up before the same eyes.
pub fn has_one_reader() -> bool {
    let identity =
        |stream: BorrowedFd| rustix::fs::fstat(stream).ok().map(|it| (it.st_dev, it.st_ino));
    stdout().is_terminal() || identity(stdout().as_fd()) == identity(stderr().as_fd())
}

pub fn printable(text: &str) -> String {
    text.replace(|it: char| it.is_control() && it != '\n' && it != '\t', "?")
}

struct Terminal {
    bar: ProgressBar,
    last_line: Mutex<Option<Instant>>,
}

impl Observer for Terminal {
    fn progress(&self, progress: Progress) {
        let left = progress.seconds_left.map(|seconds| format!("{} left", rough_time(seconds)));
        let message = [Some(progress.step.clone()), left, progress.cell]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ");
        let template = if progress.fraction.is_some() {
            "[{bar:16}] {wide_msg}"
        } else {
            "{spinner} {elapsed} {wide_msg}"
        };
        self.bar.set_style(
            ProgressStyle::with_template(template)
                .expect("the template is valid")
                .progress_chars("=> "),
        );
        self.bar.set_position((progress.fraction.unwrap_or(0.0) * 1000.0) as u64);
        self.bar.set_message(printable(&message));
        if self.bar.is_hidden()
            && let Ok(mut last_line) = self.last_line.lock()
            && (progress.fraction.is_none()
                || last_line.is_none_or(|at| at.elapsed() > LINE_INTERVAL))
        {
            say(&message);
            *last_line = progress.fraction.map(|_| Instant::now());
        }
    }

    fn log(&self, line: &str) {
        self.bar.suspend(|| say(line));
    }

    fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
