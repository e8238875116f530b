//! Actions that run once after each reset. A trial repeats them, and takes the mean.

use super::timed::{Action, Tally};
use crate::experiment::instance::Instance;
use crate::os::seed::Seed;
use anyhow::{Context, Result};
use patchbench_model::sample::Samples;
use std::time::{Duration, Instant};

/// One instance's side of such an action.
pub trait Execution {
    fn execute(&mut self) -> Result<Samples>;
}

pub struct Repeated<E> {
    /// One for each instance that has not failed.
    executions: Vec<Option<E>>,
    samples: Vec<Vec<Samples>>,
}

impl<E> Repeated<E> {
    pub fn new(instances: &mut [Instance], open: impl Fn(&Instance) -> Result<E>) -> Self {
        let executions =
            instances.iter_mut().map(|instance| instance.attempt(|it| open(it))).collect();
        Self { executions, samples: vec![Vec::new(); instances.len()] }
    }
}

impl<'a, E: Execution> Action<'a> for Repeated<E> {
    fn warm_up(&mut self, instances: &mut [Instance<'a>], each: Duration) {
        self.run(instances, each, Seed(0));
        self.samples.iter_mut().for_each(Vec::clear);
    }

    /// Resets count towards the time, or a quick statement with a slow reset would never end.
    fn run(&mut self, instances: &mut [Instance<'a>], each: Duration, seed: Seed) {
        let (started, count) = (Instant::now(), instances.len());
        for step in 0.. {
            for index in seed.balanced_order(step, count) {
                instances[index].reset();
                let execution = self.executions[index].as_mut();
                let samples =
                    instances[index].exercise(|_| execution.context("not connected")?.execute());
                self.samples[index].extend(samples);
            }
            if started.elapsed() >= each * count as u32
                || instances.iter().any(Instance::has_failed)
            {
                break;
            }
        }
    }

    fn tally(&self, instance: usize) -> Option<Tally> {
        let all = &self.samples[instance];
        let mean = |metric: &String| {
            all.iter().map(|samples| samples[metric]).sum::<f64>() / all.len() as f64
        };
        let samples = all.first()?.keys().map(|metric| (metric.clone(), mean(metric))).collect();
        Some(Tally { samples, transactions: all.len() as u64, failed: 0, client_share: 0.0 })
    }
}
