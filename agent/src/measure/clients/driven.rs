//! Scripts repeated by patchbench's own driver.
//!
//! Its sessions get the same past as pgbench's, since that decides where a backend's heap ends. After
//! seeing another session's TRUNCATE, a backend may stop returning memory to the kernel between
//! transactions, which made a COPY of 1000 rows 1.4 times as fast.

use super::{Clients, Tally, throughput};
use crate::measure::job::Job;
use crate::measure::server::Server;
use crate::parallel;
use crate::seed::Seed;
use patchbench_driver::{Load, Measurement, Paired, Sessions, Turns};
use std::time::Duration;

/// Short enough that the host's speed hardly changes between one variant's turn and the next's.
const TURN_OF_ONE_CLIENT: Duration = Duration::from_millis(2);
/// Several need longer for the scheduler to spread them over the cores.
const TURN_OF_SEVERAL: Duration = Duration::from_millis(5);

/// What sessions that are opened after a reset get of the warm-up, at most.
const SETTLING: Duration = Duration::from_millis(10);

pub struct Driven {
    load: Load,
    paired: Paired,
    has_reset: bool,
    settling: Duration,
    totals: Vec<Option<Measurement>>,
}

impl Driven {
    pub fn connect(job: &Job, load: Load, servers: &[Server]) -> Self {
        let has_reset = !job.work.reset.is_empty();
        if !has_reset {
            // A server's first session builds the catalog caches that all later ones read from a
            // file. If this one fails, so will the next, which reports it.
            let first = Load { clients: 1, ..load.clone() };
            let targets = servers.iter().map(|server| server.cluster.target());
            parallel::each(targets, |target| drop(Sessions::open(&first, &target)));
        }
        let totals = servers.iter().map(|_| None).collect();
        Self { paired: open(&load, servers), load, has_reset, settling: SETTLING, totals }
    }
}

fn open(load: &Load, servers: &[Server]) -> Paired {
    Paired::connect(load, &Vec::from_iter(servers.iter().map(|server| server.cluster.target())))
}

impl<'a> Clients<'a> for Driven {
    fn warm_up(&mut self, servers: &mut [Server<'a>], each: Duration) {
        self.settling = each.min(SETTLING);
        self.paired.warm_up(each);
        for (target, server) in servers.iter_mut().enumerate() {
            server.exercise(|_| Ok(self.paired.check(target)?));
        }
    }

    fn after_reset(&mut self, servers: &[Server<'a>], seed: Seed) {
        if self.has_reset {
            self.paired.close();
            self.paired = open(&Load { seed: seed.0, ..self.load.clone() }, servers);
            self.paired.warm_up(self.settling);
        }
    }

    fn run(&mut self, servers: &mut [Server<'a>], each: Duration, seed: Seed) {
        let shortest = if self.load.clients == 1 { TURN_OF_ONE_CLIENT } else { TURN_OF_SEVERAL };
        let measured = self.paired.measure(&Turns { each, shortest, seed: seed.0 });
        for ((server, total), measured) in servers.iter_mut().zip(&mut self.totals).zip(measured) {
            match (total, server.exercise(|_| Ok(measured?))) {
                (Some(total), Some(measurement)) => total.merge(&measurement),
                (total, measurement) => *total = measurement,
            }
        }
    }

    fn tally(&self, server: usize) -> Option<Tally> {
        self.totals[server].as_ref().map(|total| Tally {
            samples: throughput(total.tps(), total.latency_mean_ms(), |quantile| {
                Some(total.latency_quantile_ms(quantile))
            }),
            transactions: total.executed,
            failed: total.failed,
            client_share: total.busiest_thread_share,
        })
    }
}
