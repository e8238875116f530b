//! What the clients' backends wait for, sampled from pg_stat_activity.

use crate::cluster::monitor::Monitor;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const SAMPLE: &str = "SELECT coalesce(wait_event_type || ':' || wait_event, 'CPU'), backend_type FROM pg_stat_activity
                      WHERE state = 'active' AND pid <> pg_backend_pid() AND backend_type IN ('client backend', 'parallel worker')";

#[derive(Default)]
pub struct Sampled {
    /// Each wait event's share of the samples.
    pub waits: BTreeMap<String, f64>,
    pub saw_parallel_worker: bool,
}

pub fn during(monitor: &Monitor, work: impl FnOnce()) -> Sampled {
    let mut saw_parallel_worker = false;
    let is_done = AtomicBool::new(false);
    let mut counts = BTreeMap::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed)
                && let Ok(rows) = monitor.rows(SAMPLE)
            {
                for row in rows {
                    *counts.entry(row[0].clone()).or_insert(0.0) += 1.0;
                    saw_parallel_worker |= row[1] == "parallel worker";
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        // The scope waits for the sampler even after a panic, so that must end it too.
        let outcome = catch_unwind(AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
    });
    let total: f64 = counts.values().sum();
    let waits = counts.into_iter().map(|(event, count)| (event, count / total)).collect();
    Sampled { waits, saw_parallel_worker }
}

/// Whether one such wait lasts about as long as work on a page or two, and never as long as a transaction.
pub fn is_brief(event: &str) -> bool {
    ["CPU", "LWLock:", "IO:", "Lock:extend"].iter().any(|start| event.starts_with(start))
}
