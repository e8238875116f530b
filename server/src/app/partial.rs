//! Keeps the results that are being delivered, so that checking a delivery need not parse all
//! earlier ones.

use patchbench_model::RunResult;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

/// A result is known by the key of its next batch, so a stale one is never found.
#[derive(Default)]
pub struct PartialResults(Mutex<HashMap<String, (RunResult, usize)>>);

impl PartialResults {
    /// This counts their JSON. In memory they take several times as much.
    const MOST_BYTES: usize = 8 << 20;

    pub fn take(&self, next_batch: &str) -> Option<RunResult> {
        self.lock().remove(next_batch).map(|(result, _)| result)
    }

    pub fn keep(&self, next_batch: String, result: RunResult, bytes: usize) {
        let mut results = self.lock();
        if results.values().map(|(_, bytes)| bytes).sum::<usize>() + bytes > Self::MOST_BYTES {
            results.clear();
        }
        results.insert(next_batch, (result, bytes));
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, (RunResult, usize)>> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}
