//! Whoever watches a run: a terminal, or the server.

use patchbench_model::Progress;

pub trait Observer: Send + Sync {
    fn progress(&self, progress: Progress);

    fn log(&self, line: &str);

    /// No progress follows, so others may use the terminal.
    fn finish(&self) {}

    /// The round with this number, counted from one, has begun.
    fn round(&self, _number: u32) {}

    /// Shows a step whose length is unknown.
    fn step(&self, step: &str) {
        self.progress(Progress { step: step.into(), ..Progress::default() });
    }
}
