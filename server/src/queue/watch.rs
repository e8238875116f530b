//! Decides which leases have run out.
//!
//! No deadline is stored. Each server counts for how long it has itself watched a lease go without
//! a new renewal, so its own downtime never counts and no two clocks need to agree.

use patchbench_model::RunId;
use std::collections::HashMap;
use std::time::Duration;

/// An agent that talks to another server may be silent only because that server is down. So its
/// lease is left to that server, and taken only after this many times its length.
pub const LEASES_FOR_OTHER_SERVERS: u32 = 20;

/// A held lease, as the store shows it.
#[derive(Clone, Debug)]
pub struct HeldLease {
    pub run: RunId,
    pub attempt: u32,
    /// Changes with each renewal.
    pub mark: u64,
    /// The last renewal came through another server.
    pub elsewhere: bool,
}

pub struct LeaseWatch {
    lease: Duration,
    silences: HashMap<(RunId, u32, u64), Duration>,
}

impl LeaseWatch {
    pub fn new(lease: Duration) -> Self {
        Self { lease, silences: HashMap::new() }
    }

    /// Takes every held lease and the time watched since the last call; returns those that ran out.
    pub fn observe(&mut self, held: Vec<HeldLease>, watched: Duration) -> Vec<HeldLease> {
        let earlier = std::mem::take(&mut self.silences);
        let mut expired = Vec::new();
        for lease in held {
            let key = (lease.run.clone(), lease.attempt, lease.mark);
            let silence = earlier.get(&key).map_or(Duration::ZERO, |silence| *silence + watched);
            self.silences.insert(key, silence);
            let leases = if lease.elsewhere { LEASES_FOR_OTHER_SERVERS } else { 1 };
            if silence >= self.lease.saturating_mul(leases) {
                expired.push(lease);
            }
        }
        expired
    }
}
