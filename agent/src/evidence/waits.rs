//! What the clients' backends wait for, sampled from pg_stat_activity.

use crate::cluster::monitor::Monitor;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const SAMPLE: &str = "SELECT coalesce(wait_event_type || ':' || wait_event, 'CPU') FROM pg_stat_activity
                      WHERE state = 'active' AND pid <> pg_backend_pid() AND backend_type IN ('client backend', 'parallel worker')";

/// Each wait event's share of the samples taken while `work` ran.
pub fn during(monitor: &Monitor, work: impl FnOnce()) -> BTreeMap<String, f64> {
    let is_done = AtomicBool::new(false);
    let mut counts = BTreeMap::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed)
                && let Ok(rows) = monitor.rows(SAMPLE)
            {
                rows.concat()
                    .into_iter()
                    .for_each(|event| *counts.entry(event).or_insert(0.0) += 1.0);
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        work();
        is_done.store(true, Ordering::Relaxed);
    });
    let total: f64 = counts.values().sum();
    counts.into_iter().map(|(event, count)| (event, count / total)).collect()
}
