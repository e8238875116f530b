//! Scripts repeated by patchbench's own driver.
//!
//! Its sessions get the same past as pgbench's, since that decides where a backend's heap ends. After
//! seeing another session's TRUNCATE, a backend may stop returning memory to the kernel between
//! transactions, which made a COPY of 1000 rows 1.4 times as fast.

use super::timed::{Action, Tally, Throughput, long_enough};
use crate::experiment::instance::{Backends, Instance};
use crate::os::parallel;
use crate::os::seed::Seed;
use patchbench_driver::{Load, Measurement, Options, Paired, Second, Sessions, Target, Turns};
use patchbench_model::options::CellOptions;
use patchbench_model::time_series::Point;
use std::time::Duration;

/// Short enough that the host's speed hardly changes between one variant's turn and the next's.
const TURN_OF_ONE_CLIENT: Duration = Duration::from_millis(2);
/// Several need longer for the scheduler to spread them over the cores.
const TURN_OF_SEVERAL: Duration = Duration::from_millis(5);

/// What sessions that are opened after a reset get of the warm-up, at most.
const SETTLING: Duration = Duration::from_millis(10);

pub struct Driver<'a> {
    options: &'a CellOptions,
    clients: usize,
    paired: Paired,
    has_reset: bool,
    is_closed: bool,
    /// Its sessions have opened after the reset of warm nodes, so they only need to settle.
    only_settles: bool,
    /// Sessions that had no warm-up get none after a reset either.
    settling: Option<Duration>,
    totals: Vec<Option<Measurement>>,
}

impl<'a> Driver<'a> {
    /// Each instance has its own load, and a node.
    pub fn connect(loads: Vec<Load>, instances: &[Instance<'a>]) -> Self {
        let job = instances[0].plan.job;
        let has_reset = !job.work.reset.is_empty();
        let targets = Vec::from_iter(loads.into_iter().zip(targets(instances)));
        if !has_reset {
            // A node's first session builds the catalog caches that all later ones read from a
            // file. If this one fails, so will the next, which reports it.
            parallel::each(&targets, |(load, target)| {
                drop(Sessions::open(&Load { clients: 1, ..load.clone() }, target))
            });
        }
        let mut options = Options::default();
        options.connect = job.options.connect;
        options.rate = job.options.rate;
        options.latency_limit = job.options.latency_limit;
        let spread = &instances[0].plan.spread;
        options.batches = spread.batches;
        let mut paired = Paired::connect_with(&targets, options);
        paired.pin_threads(&spread.cpus);
        Self {
            options: &job.options,
            clients: job.work.clients,
            paired,
            has_reset,
            is_closed: false,
            only_settles: job.workload.spec.warmup.is_none()
                && instances.iter().all(|it| it.is_warmed),
            settling: None,
            totals: instances.iter().map(|_| None).collect(),
        }
    }

    /// The postmaster stays free, so a parallel worker that the probe missed has every CPU.
    fn pin_backends(&self, instances: &mut [Instance<'a>]) {
        for (target, instance) in instances.iter_mut().enumerate() {
            if let backends @ [_, ..] = &self.paired.backends(target)[..] {
                instance.attempt(|instance| instance.node()?.pin_backends(backends));
            }
        }
    }
}

fn targets(instances: &[Instance]) -> Vec<Target> {
    let target = |it: &Instance| it.node().expect("the nodes of scripts never stop").target();
    instances.iter().map(target).collect()
}

impl<'a> Action<'a> for Driver<'a> {
    fn warm_up(&mut self, instances: &mut [Instance<'a>], each: Duration) {
        self.settling = Some(each.min(SETTLING));
        if self.only_settles {
            return;
        }
        self.pin_backends(instances);
        self.paired.warm_up(each);
        for (target, instance) in instances.iter_mut().enumerate() {
            instance.exercise(|_| Ok(self.paired.check(target)?));
        }
    }

    /// The clients go on in their random streams and with their variables, so no key comes twice.
    fn after_reset(&mut self, instances: &mut [Instance<'a>]) {
        let are_new = std::mem::take(&mut self.only_settles);
        let reconnects = std::mem::take(&mut self.is_closed) || (self.has_reset && !are_new);
        if reconnects {
            self.paired.reconnect(&targets(instances));
        }
        self.pin_backends(instances);
        if let Some(settling) = self.settling.filter(|_| reconnects || are_new) {
            self.paired.warm_up(settling);
        }
    }

    fn run(&mut self, instances: &mut [Instance<'a>], each: Duration, seed: Seed) {
        let shortest = if self.clients == 1 { TURN_OF_ONE_CLIENT } else { TURN_OF_SEVERAL };
        let backends = if self.options.connect { Backends::Passing } else { Backends::Lasting };
        parallel::each(&mut *instances, |instance| instance.begin_timing(backends));
        let each = long_enough(each, self.options);
        let measured = self.paired.measure(&Turns { each, shortest, seed: seed.0 });
        parallel::each(&mut *instances, Instance::end_timing);
        for ((instance, total), measured) in
            instances.iter_mut().zip(&mut self.totals).zip(measured)
        {
            match (total, instance.exercise(|_| Ok(measured?))) {
                (Some(total), Some(measurement)) => total.merge(&measurement),
                (total, measurement) => *total = measurement,
            }
        }
    }

    fn close(&mut self) {
        self.paired.close();
        self.is_closed = true;
    }

    fn tally(&self, instance: usize) -> Option<Tally> {
        let total = self.totals[instance].as_ref()?;
        let throughput = Throughput {
            tps: total.tps(),
            mean_ms: total.latency_mean_ms(),
            latencies: total.sampled(),
            quantile_ms: |quantile| total.latency_quantile_ms(quantile),
            late: (total.late() + total.skipped()) as f64
                / (total.sampled() + total.skipped()) as f64,
        };
        let point =
            |it: &Second| Point { tps: it.transactions as f64, latency_ms: it.latency_mean_ms() };
        Some(Tally {
            samples: throughput.samples(self.options),
            transactions: total.executed,
            failed: total.failed,
            client_share: total.busiest_thread_share,
            seconds: total.seconds().iter().map(point).collect(),
        })
    }
}
