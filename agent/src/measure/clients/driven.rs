//! Scripts repeated by patchbench's own driver.

use super::{Clients, Tally, throughput};
use crate::measure::server::Server;
use crate::seed::Seed;
use patchbench_driver::{Load, Measurement, Paired, Turns};
use std::time::Duration;

/// Short enough that the host's speed hardly changes between one variant's turn and the next's.
const TURN_OF_ONE_CLIENT: Duration = Duration::from_millis(2);
/// Several need longer for the scheduler to spread them over the cores.
const TURN_OF_SEVERAL: Duration = Duration::from_millis(5);

pub struct Driven {
    paired: Paired,
    shortest: Duration,
    totals: Vec<Option<Measurement>>,
}

impl Driven {
    pub fn connect(load: &Load, servers: &[Server]) -> Self {
        let targets: Vec<_> = servers.iter().map(|server| server.cluster.target()).collect();
        Self {
            paired: Paired::connect(load, &targets),
            shortest: if load.clients == 1 { TURN_OF_ONE_CLIENT } else { TURN_OF_SEVERAL },
            totals: servers.iter().map(|_| None).collect(),
        }
    }
}

impl<'a> Clients<'a> for Driven {
    fn warm_up(&mut self, servers: &mut [Server<'a>], each: Duration) {
        self.paired.warm_up(each);
        for server in servers {
            server.exercise(|_| Ok(()));
        }
    }

    fn run(&mut self, servers: &mut [Server<'a>], each: Duration, seed: Seed) {
        let measured = self.paired.measure(&Turns { each, shortest: self.shortest, seed: seed.0 });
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
