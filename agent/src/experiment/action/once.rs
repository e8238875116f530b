//! Actions that run once after each reset. A trial repeats them, and takes the mean.

use super::timed::{Action, Tally};
use crate::experiment::instance::Instance;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::sample::Samples;
use patchbench_model::workload::MILLISECONDS;
use std::time::{Duration, Instant};

/// One instance's side of such an action.
pub trait Execution {
    /// It has the instance begin timing, right before the work that counts.
    fn execute(&mut self, instance: &mut Instance) -> Result<Executed>;
    /// Ends its sessions.
    fn close(&mut self) {}
}

#[derive(Default)]
pub struct Executed {
    /// It is absent where the work that is timed was not done, as when only planning is measured.
    pub elapsed: Option<Duration>,
    /// The metrics that the work gave itself.
    pub samples: Samples,
    pub client_cpu: Duration,
}

impl Executed {
    pub fn taking(elapsed: Duration) -> Self {
        Self { elapsed: Some(elapsed), ..Self::default() }
    }
}

pub struct Repeated<E> {
    /// One for each instance, like `done`.
    executions: Vec<E>,
    done: Vec<Vec<Executed>>,
}

impl<E: Execution> Repeated<E> {
    pub fn new(executions: impl IntoIterator<Item = E>) -> Self {
        let executions = Vec::from_iter(executions);
        Self { done: executions.iter().map(|_| Vec::new()).collect(), executions }
    }
}

impl<'a, E: Execution> Action<'a> for Repeated<E> {
    fn warm_up(&mut self, instances: &mut [Instance<'a>], each: Duration) {
        self.run(instances, each, Seed(0));
        self.done.iter_mut().for_each(Vec::clear);
        instances.iter_mut().for_each(Instance::forget_timing);
    }

    /// Resets count towards the time, or a quick statement with a slow reset would never end.
    fn run(&mut self, instances: &mut [Instance<'a>], each: Duration, seed: Seed) {
        let (started, count) = (Instant::now(), instances.len());
        for step in 0.. {
            for index in seed.balanced_order(step, count) {
                let (instance, execution) = (&mut instances[index], &mut self.executions[index]);
                instance.reset();
                self.done[index].extend(instance.exercise(|it| execution.execute(it)));
                // What it left to write out must not go on during another variant's execution.
                if instance.plan.steps.restores_each_execution && count > 1 {
                    instance.end_timing();
                    execution.close();
                    instance.stop();
                }
            }
            if started.elapsed() >= each * count as u32
                || instances.iter().any(Instance::has_failed)
            {
                break;
            }
        }
        instances.iter_mut().for_each(Instance::end_timing);
    }

    fn close(&mut self) {
        self.executions.iter_mut().for_each(E::close);
    }

    fn tally(&self, instance: usize) -> Option<Tally> {
        let all = &self.done[instance];
        let count = all.len() as f64;
        let mean = |metric: &String| {
            let sum: Option<f64> = all.iter().map(|it| it.samples.get(metric)).sum();
            Some((metric.clone(), sum? / count))
        };
        let mut samples: Samples = all.first()?.samples.keys().filter_map(mean).collect();
        let elapsed: Option<Duration> = all.iter().map(|it| it.elapsed).sum();
        if let Some(elapsed) = elapsed {
            samples.entry(MILLISECONDS.into()).or_insert(elapsed.as_secs_f64() * 1e3 / count);
        }
        let client_cpu: Duration = all.iter().map(|it| it.client_cpu).sum();
        let client_share = elapsed.map_or(0.0, |elapsed| client_cpu.div_duration_f64(elapsed));
        Some(Tally { samples, transactions: all.len() as u64, client_share, ..Tally::default() })
    }
}

/// A metric's value as a query or a command wrote it.
pub fn positive_number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0)
}
