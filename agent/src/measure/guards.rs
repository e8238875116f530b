//! What can spoil a trial without failing it.

use super::clients::Tally;
use crate::cluster::{Cluster, Role};
use crate::host::process::Process;
use patchbench_model::FindingKind;
use std::time::{Duration, Instant};

pub type Seen = (FindingKind, String);

/// From here on, the client and not the server may set the pace.
const SATURATED: f64 = 0.9;
/// The share of a core that a server's helpers may use without slowing another variant's turns.
const IDLE: f64 = 0.03;

pub fn of_clients(tally: &Tally) -> impl Iterator<Item = Seen> {
    let saturated = (tally.client_share > SATURATED).then(|| {
        (
            FindingKind::ClientSaturated,
            format!("a client thread used {:.0}% of a core", 100.0 * tally.client_share.min(1.0)),
        )
    });
    let failed = (tally.failed > 0).then(|| {
        (
            FindingKind::TransactionsFailed,
            format!("{} failed beside {} that succeeded", tally.failed, tally.transactions),
        )
    });
    saturated.into_iter().chain(failed)
}

/// Compares a server before and after the timed part, and asks it nothing in between.
pub struct Watch {
    since: Instant,
    log_length: u64,
    was_in_checkpoint: bool,
    services: Vec<(Process, Duration)>,
}

impl Watch {
    pub fn begin(cluster: &Cluster) -> Self {
        let log = cluster.log_from(0);
        let services =
            cluster.processes().into_iter().filter(|process| Role::of(*process) == Role::Service);
        Self {
            log_length: cluster.log_length(),
            was_in_checkpoint: log.rfind("checkpoint starting") > log.rfind("checkpoint complete"),
            services: services.filter_map(|process| Some((process, process.cpu_time()?))).collect(),
            since: Instant::now(),
        }
    }

    pub fn end(self, cluster: &Cluster, shares_host: bool) -> Vec<Seen> {
        let worked: Duration = self
            .services
            .iter()
            .filter_map(|(process, before)| process.cpu_time()?.checked_sub(*before))
            .sum();
        let share = worked.as_secs_f64() / self.since.elapsed().as_secs_f64();
        let log = cluster.log_from(self.log_length);
        let mut seen = Vec::new();
        if self.was_in_checkpoint || log.contains("checkpoint starting") {
            seen.push((FindingKind::CheckpointInTrial, "the server logged a checkpoint".into()));
        }
        if log.contains(":  automatic ")
            || cluster.processes().into_iter().any(|process| Role::of(process) == Role::Autovacuum)
        {
            seen.push((FindingKind::AutovacuumInTrial, "an autovacuum worker ran".into()));
        }
        // A few milliseconds are one wake-up, however short the trial.
        if shares_host && share > IDLE && worked > Duration::from_millis(10) {
            seen.push((
                FindingKind::IdleServerWorked,
                format!("its background processes used {:.0}% of a core", 100.0 * share),
            ));
        }
        seen
    }
}
