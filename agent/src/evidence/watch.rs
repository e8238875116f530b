//! What a node did by itself during timed work.

use crate::cluster::{Node, Role};
use crate::os::process::Process;
use std::time::{Duration, Instant};

/// Compares a node before and after, and asks it nothing in between.
pub struct Watch {
    since: Instant,
    log_length: u64,
    was_in_checkpoint: bool,
    services: Vec<(Process, Duration)>,
}

#[derive(Clone, Copy, Default)]
pub struct Watched {
    pub saw_checkpoint: bool,
    pub saw_autovacuum: bool,
    /// The CPU time of the node's standing helpers.
    pub helpers_worked: Duration,
    pub elapsed: Duration,
}

impl Watch {
    pub fn begin(node: &Node) -> Self {
        let log = node.log_from(0);
        let services =
            node.all_processes().into_iter().filter(|process| Role::of(*process) == Role::Service);
        Self {
            log_length: node.log_length(),
            was_in_checkpoint: log.rfind("checkpoint starting") > log.rfind("checkpoint complete"),
            services: services.filter_map(|process| Some((process, process.cpu_time()?))).collect(),
            since: Instant::now(),
        }
    }

    /// Adds what it saw to `watched`.
    pub fn end(self, node: &Node, watched: &mut Watched) {
        let worked =
            |(process, before): &(Process, Duration)| process.cpu_time()?.checked_sub(*before);
        watched.helpers_worked += self.services.iter().filter_map(worked).sum();
        watched.elapsed += self.since.elapsed();
        let log = node.log_from(self.log_length);
        watched.saw_checkpoint |= self.was_in_checkpoint || log.contains("checkpoint starting");
        watched.saw_autovacuum |= log.contains(":  automatic ")
            || node.processes().into_iter().any(|process| Role::of(process) == Role::Autovacuum);
    }
}
