//! Scripts repeated by patchbench's own driver.
//!
//! Its sessions get the same past as pgbench's, since that decides where a backend's heap ends. After
//! seeing another session's TRUNCATE, a backend may stop returning memory to the kernel between
//! transactions, which made a COPY of 1000 rows 1.4 times as fast.

use super::timed::{Action, Tally, throughput};
use crate::experiment::instance::Instance;
use crate::experiment::job::Job;
use crate::os::parallel;
use crate::os::seed::Seed;
use patchbench_driver::{Load, Measurement, Paired, Sessions, Turns};
use std::time::Duration;

/// Short enough that the host's speed hardly changes between one variant's turn and the next's.
const TURN_OF_ONE_CLIENT: Duration = Duration::from_millis(2);
/// Several need longer for the scheduler to spread them over the cores.
const TURN_OF_SEVERAL: Duration = Duration::from_millis(5);

/// What sessions that are opened after a reset get of the warm-up, at most.
const SETTLING: Duration = Duration::from_millis(10);

pub struct Driver {
    load: Load,
    paired: Paired,
    has_reset: bool,
    settling: Duration,
    totals: Vec<Option<Measurement>>,
}

impl Driver {
    pub fn connect(job: &Job, load: Load, instances: &[Instance]) -> Self {
        let has_reset = !job.work.reset.is_empty();
        if !has_reset {
            // A node's first session builds the catalog caches that all later ones read from a
            // file. If this one fails, so will the next, which reports it.
            let first = Load { clients: 1, ..load.clone() };
            let targets = instances.iter().map(|instance| instance.node.target());
            parallel::each(targets, |target| drop(Sessions::open(&first, &target)));
        }
        let totals = instances.iter().map(|_| None).collect();
        Self { paired: open(&load, instances), load, has_reset, settling: SETTLING, totals }
    }
}

fn open(load: &Load, instances: &[Instance]) -> Paired {
    Paired::connect(load, &Vec::from_iter(instances.iter().map(|instance| instance.node.target())))
}

impl<'a> Action<'a> for Driver {
    fn warm_up(&mut self, instances: &mut [Instance<'a>], each: Duration) {
        self.settling = each.min(SETTLING);
        self.paired.warm_up(each);
        for (target, instance) in instances.iter_mut().enumerate() {
            instance.exercise(|_| Ok(self.paired.check(target)?));
        }
    }

    fn after_reset(&mut self, instances: &[Instance<'a>], seed: Seed) {
        if self.has_reset {
            self.paired.close();
            self.paired = open(&Load { seed: seed.0, ..self.load.clone() }, instances);
            self.paired.warm_up(self.settling);
        }
    }

    fn run(&mut self, instances: &mut [Instance<'a>], each: Duration, seed: Seed) {
        let shortest = if self.load.clients == 1 { TURN_OF_ONE_CLIENT } else { TURN_OF_SEVERAL };
        let measured = self.paired.measure(&Turns { each, shortest, seed: seed.0 });
        for ((instance, total), measured) in
            instances.iter_mut().zip(&mut self.totals).zip(measured)
        {
            match (total, instance.exercise(|_| Ok(measured?))) {
                (Some(total), Some(measurement)) => total.merge(&measurement),
                (total, measurement) => *total = measurement,
            }
        }
    }

    fn tally(&self, instance: usize) -> Option<Tally> {
        self.totals[instance].as_ref().map(|total| Tally {
            samples: throughput(total.tps(), total.latency_mean_ms(), |quantile| {
                Some(total.latency_quantile_ms(quantile))
            }),
            transactions: total.executed,
            failed: total.failed,
            client_share: total.busiest_thread_share,
        })
    }
}
