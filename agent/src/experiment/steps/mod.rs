//! The untimed steps that make a trial's state.

pub mod warm;

use patchbench_model::options::{CacheState, CellOptions, Restore};

/// They are the same for all variants of a cell.
#[derive(Clone, Default, PartialEq)]
pub struct Steps {
    /// Each execution starts from the restored data, on nodes that have just started.
    pub restores_each_execution: bool,
    /// An execution takes so long that none is spent on anything that it can do without.
    pub is_long: bool,
    /// It was seen to leave the data as it is, so the next cell needs no restore.
    pub only_reads: bool,
    pub cache: CacheState,
    /// The data is read into shared buffers after each start.
    pub prewarms: bool,
    /// A row on every page of these tables is updated after each start.
    pub touched_tables: Vec<String>,
}

impl Steps {
    /// What the workload asks for, before anything has been seen of it.
    pub fn asked(options: &CellOptions, repeats_scripts: bool) -> Self {
        let is_cold = options.cache != CacheState::Warm;
        Self {
            // Nothing but a new start makes shared buffers cold again.
            restores_each_execution: options.restore == Restore::Execution
                || (is_cold && !repeats_scripts),
            cache: options.cache,
            ..Self::default()
        }
    }

    /// A warm-up would be undone by the next restore, or would spoil a cold cache.
    pub fn allow_warm_up(&self) -> bool {
        !self.restores_each_execution && self.cache == CacheState::Warm
    }

    /// Phrases for the report's footer.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        let phrases = [
            (self.restores_each_execution, "each execution started from the restored data"),
            (self.prewarms, "shared buffers were prewarmed"),
            (
                !self.touched_tables.is_empty(),
                "each page of the updated tables was changed once beforehand",
            ),
        ];
        phrases.into_iter().filter(|(holds, _)| *holds).map(|(_, phrase)| phrase.into())
    }
}
