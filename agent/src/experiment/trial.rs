//! One cell in one round: its nodes, warm-up, reset, and the timed part.

use super::action::{self, Action, Tally};
use super::environment::Environment;
use super::guards;
use super::instance::{Instance, InstancePlan};
use super::job::Job;
use super::sharing::Prepared;
use crate::cluster::dataset::Dataset;
use crate::evidence::usage::Usage;
use crate::os::parallel;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::metrics::{CPU, INSTRUCTIONS, LATENCY_P99, LATENCY_P99_9, MEMORY, WAL};
use patchbench_model::sample::Samples;
use patchbench_model::time_series::Point;
use patchbench_model::{Failure, Finding, Measure, Mode, Outcome};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A trial that is too short for its primary quantile goes on for this long at most.
const LONGEST_EXTENSION: Duration = Duration::from_secs(30);

pub struct Taken {
    pub variant: usize,
    pub outcome: Outcome,
    pub findings: Vec<Finding>,
    /// One for each whole second of repeated scripts.
    pub seconds: Vec<Point>,
}

/// The instances of the latest trial, by variant. They stop when dropped.
#[derive(Default)]
pub struct Running<'a>(BTreeMap<usize, Instance<'a>>);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        parallel::each(std::mem::take(&mut self.0), drop);
    }
}

/// Measures the variants, given with their data, in the order given.
///
/// It takes over what is `running`, and in the paired mode leaves its own instances there.
pub fn run<'a>(
    environment: &'a Environment<'a>,
    prepared: Prepared<'a>,
    variants: &[(usize, &'a Dataset<'a>)],
    duration: Duration,
    seed: Seed,
    running: &mut Running<'a>,
) -> Result<Vec<Taken>> {
    let mut measured = Vec::new();
    for group in variants.chunks(if prepared.method.mode == Mode::Paired {
        variants.len().max(1)
    } else {
        1
    }) {
        let mut group = group.to_vec();
        while !group.is_empty() {
            let outcome = together(environment, prepared, &group, duration, seed, running);
            // What an interrupt broke is no failure of the variant's.
            environment.workspace.cancel().check()?;
            match outcome {
                Ok(all) => {
                    measured.extend(all);
                    break;
                }
                // A node that crashes or spins disturbs the others, so they start over without it.
                Err(failures) => {
                    for (variant, failure) in failures {
                        group.retain(|(other, _)| *other != variant);
                        measured.push(Taken {
                            variant,
                            outcome: Outcome::Failed(failure),
                            findings: Vec::new(),
                            seconds: Vec::new(),
                        });
                    }
                }
            }
        }
    }
    Ok(measured)
}

type Failures = Vec<(usize, Failure)>;

fn together<'a>(
    environment: &'a Environment<'a>,
    prepared: Prepared<'a>,
    group: &[(usize, &'a Dataset<'a>)],
    duration: Duration,
    seed: Seed,
    running: &mut Running<'a>,
) -> Result<Vec<Taken>, Failures> {
    let Prepared { job, method, steps } = prepared;
    let variants = || group.iter().map(|(variant, _)| *variant);
    let earlier = Vec::from_iter(variants().map(|variant| running.0.remove(&variant)));
    *running = Running::default();
    let started = parallel::each(group.iter().zip(earlier), |(variant, earlier)| {
        let plan = InstancePlan::new(environment, job, *variant, steps);
        let plan =
            InstancePlan { shared_cpu: method.shared_cpu, spread: method.spread.clone(), ..plan };
        earlier.and_then(|it| it.hand_over(plan.clone())).map_or_else(|| Instance::start(plan), Ok)
    });
    let mut instances = all_or_failures(variants().zip(started))?;
    let mut action = action::connect(job, method.mode, &instances, seed);
    if steps.allow_warm_up() {
        action.warm_up(&mut instances, job.warm_up(method.mode));
    }
    let duration = Measure::fit(method.mode, duration);
    let longest = job.workload.spec.reset_every.map(|span| Measure::fit(method.mode, span.0));
    let mut seeds = (0..).map(|index: usize| seed.of(index));
    for (part, seed) in parts(duration, longest).zip(&mut seeds) {
        time_part(&mut *action, &mut instances, part, seed);
    }
    let extended = Instant::now();
    for (part, seed) in std::iter::repeat_with(|| parts(duration, longest)).flatten().zip(seeds) {
        if !lacks_latencies(job, &*action, &instances) || extended.elapsed() > LONGEST_EXTENSION {
            break;
        }
        time_part(&mut *action, &mut instances, part, seed);
    }

    let nothing = || Failure { cause: "no transaction was measured".into(), log: String::new() };
    all_or_failures(
        variants().zip(instances.iter_mut().map(|it| it.failure().map_or(Ok(()), Err))),
    )?;
    let tallies = (0..group.len()).map(|index| action.tally(index).ok_or_else(nothing));
    let tallies: Vec<Tally> = all_or_failures(variants().zip(tallies))?;
    let taken = variants().zip(tallies).zip(&instances).map(|((variant, tally), instance)| {
        let seen = guards::of_instance(instance, group.len() - 1).chain(guards::of_clients(&tally));
        let finding =
            |(kind, detail)| Finding { kind, cell: Some(job.cell), variant: Some(variant), detail };
        let findings = seen.map(finding).collect();
        let mut samples =
            usage_samples(instance.readings.usage.unwrap_or_default(), tally.transactions);
        // A workload's own metric may have the name of one of ours.
        samples.extend(tally.samples);
        Taken { variant, outcome: Outcome::Samples(samples), findings, seconds: tally.seconds }
    });
    let taken = taken.collect();
    drop(action);
    let used = Running(variants().zip(instances).collect());
    if method.mode == Mode::Paired {
        *running = used;
    }
    Ok(taken)
}

fn time_part<'a>(
    action: &mut dyn Action<'a>,
    instances: &mut [Instance<'a>],
    each: Duration,
    seed: Seed,
) {
    parallel::each(&mut *instances, Instance::reset);
    if !instances.iter().any(Instance::has_failed) {
        action.after_reset(instances);
        action.run(instances, each, seed);
    }
}

/// A high quantile of few latencies would be just their maximum.
fn lacks_latencies(job: &Job, action: &dyn Action, instances: &[Instance]) -> bool {
    let needed = [(LATENCY_P99_9, 2000), (LATENCY_P99, 200)];
    let Some((metric, needed)) = needed.into_iter().find(|(metric, _)| job.is_primary(metric))
    else {
        return false;
    };
    let lacks = |tally: Tally| tally.transactions < needed || !tally.samples.contains_key(metric);
    !instances.iter().any(Instance::has_failed)
        && (0..instances.len()).filter_map(|it| action.tally(it)).any(lacks)
}

fn usage_samples(usage: Usage, transactions: u64) -> Samples {
    let each = |total: f64| total / transactions as f64;
    let samples = [
        (CPU, usage.cpu.filter(|cpu| !cpu.is_zero()).map(|cpu| each(cpu.as_secs_f64() * 1e6))),
        (MEMORY, usage.allocated_bytes.map(|bytes| bytes as f64 / 1024.0)),
        // Rounding keeps a stray record from giving a workload that only reads a ratio.
        (WAL, usage.wal_bytes.map(|bytes| (each(bytes as f64) * 10.0).round() / 10.0)),
        (INSTRUCTIONS, usage.instructions.map(|count| each(count as f64))),
    ];
    samples.into_iter().filter_map(|(metric, value)| Some((metric.to_owned(), value?))).collect()
}

fn all_or_failures<T>(
    results: impl Iterator<Item = (usize, Result<T, Failure>)>,
) -> Result<Vec<T>, Failures> {
    let (mut all, mut failures) = (Vec::new(), Vec::new());
    for (variant, result) in results {
        match result {
            Ok(value) => all.push(value),
            Err(failure) => failures.push((variant, failure)),
        }
    }
    if failures.is_empty() { Ok(all) } else { Err(failures) }
}

/// `duration` in pieces of `longest` at most.
fn parts(duration: Duration, longest: Option<Duration>) -> impl Iterator<Item = Duration> {
    let longest = longest.filter(|longest| !longest.is_zero()).unwrap_or(duration);
    std::iter::successors(Some(duration), move |left| {
        Some(left.saturating_sub(longest)).filter(|left| !left.is_zero())
    })
    .map(move |left| left.min(longest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_trial_is_cut_for_resets() {
        let seconds = |longest: Option<u64>| {
            parts(Duration::from_secs(5), longest.map(Duration::from_secs))
                .map(|part| part.as_secs())
                .collect::<Vec<_>>()
        };
        assert_eq!(seconds(Some(2)), [2, 2, 1]);
        assert_eq!(seconds(Some(9)), [5]);
        assert_eq!(seconds(None), [5]);
    }
}
