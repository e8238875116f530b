//! The settings that a variant's nodes get for a cell.

use super::job::Job;
use patchbench_model::spec::Role;
use patchbench_model::workload::Timed;
use patchbench_model::{Value, Variant};
use std::collections::BTreeMap;

/// A workload's settings override the base's, and a variant's own override both.
pub fn of(job: &Job, variants: &[Variant], variant: usize) -> BTreeMap<String, String> {
    let (base, own) = (&variants[0].settings, &variants[variant].settings);
    let written = |(name, value): (&String, &Value)| (name.to_lowercase(), value.to_string());
    let own = own.iter().filter(|(name, value)| base.get(*name) != Some(value));
    let workload = job.of(variant).work.settings.iter();
    let mut settings = defaults(job);
    settings.extend(base.iter().map(written));
    settings.extend(workload.map(|(name, value)| (name.to_lowercase(), value.clone())));
    settings.extend(own.map(written));
    if job.work.timed == Timed::AutovacuumPass {
        // The action turns it on, and cannot overrule the command line.
        settings.remove("autovacuum");
    }
    settings
}

/// What the kind of workload needs, unless the spec says otherwise.
fn defaults(job: &Job) -> BTreeMap<String, String> {
    let has_subscriber = job.options.nodes.iter().any(|node| node.role == Role::Subscriber);
    let holds_back = matches!(job.work.timed, Timed::Backlog(_));
    let is_autovacuum = job.work.timed == Timed::AutovacuumPass;
    let max_connections = job.max_connections.to_string();
    let defaults = [
        (job.max_connections > 100, "max_connections", &*max_connections),
        (has_subscriber, "wal_level", "logical"),
        // A follower would otherwise take five seconds to connect after some starts.
        (job.has_followers(), "wal_retrieve_retry_interval", "50ms"),
        (holds_back, "wal_sender_timeout", "0"),
        (holds_back, "wal_receiver_timeout", "0"),
        // The pass would otherwise be mostly sleep, or be shared with a second worker.
        (is_autovacuum, "autovacuum_vacuum_cost_delay", "0"),
        (is_autovacuum, "autovacuum_max_workers", "1"),
    ];
    let needed = defaults.into_iter().filter(|(is_needed, ..)| *is_needed);
    needed.map(|(_, name, value)| (name.to_owned(), value.to_owned())).collect()
}
