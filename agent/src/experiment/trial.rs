//! One cell in one round: fresh nodes, warm-up, reset, and the timed part.

use super::action::{self, Tally};
use super::environment::Environment;
use super::guards::{self, Watch};
use super::instance::Instance;
use super::job::Job;
use super::method::Method;
use crate::cluster::dataset::Dataset;
use crate::os::parallel;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::{Failure, Finding, Measure, Mode, Outcome};
use std::time::Duration;

pub struct Taken {
    pub variant: usize,
    pub outcome: Outcome,
    pub findings: Vec<Finding>,
}

/// Measures the variants, given with their data, in the order given.
pub fn run<'a>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    method: Method,
    variants: &[(usize, &Dataset)],
    seed: Seed,
) -> Result<Vec<Taken>> {
    let mut measured = Vec::new();
    for group in
        variants.chunks(if method.mode == Mode::Paired { variants.len().max(1) } else { 1 })
    {
        let mut group = group.to_vec();
        while !group.is_empty() {
            let outcome = together(environment, job, method, &group, seed);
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
    job: &'a Job<'a>,
    method: Method,
    group: &[(usize, &Dataset)],
    seed: Seed,
) -> Result<Vec<Taken>, Failures> {
    let variants = || group.iter().map(|(variant, _)| *variant);
    let started = parallel::each(group, |(variant, dataset)| {
        Instance::start(environment, job, dataset, environment.config(job, *variant))
    });
    let mut instances = all_or_failures(variants().zip(started))?;
    let mut action = action::connect(environment, job, method, &mut instances, seed);
    let default_warmup = Duration::from_millis(if method.mode == Mode::Paired { 20 } else { 100 });
    action.warm_up(&mut instances, job.workload.spec.warmup.map_or(default_warmup, |span| span.0));

    parallel::each(&mut instances, Instance::reset);
    let watches: Vec<_> = instances.iter().map(|instance| Watch::begin(&instance.node)).collect();
    let duration = environment.plan.measure.trial_duration(method.mode);
    for (index, part) in
        parts(duration, job.workload.spec.reset_every.map(|span| Measure::fit(method.mode, span.0)))
            .enumerate()
    {
        parallel::each(&mut instances, Instance::reset);
        if !instances.iter().any(Instance::has_failed) {
            action.after_reset(&instances, seed.of(index));
            action.run(&mut instances, part, seed.of(index));
        }
    }

    all_or_failures(
        variants().zip(instances.iter_mut().map(|instance| instance.failure().map_or(Ok(()), Err))),
    )?;
    let nothing = || Failure { cause: "no transaction was measured".into(), log: String::new() };
    let tallies: Vec<Tally> = all_or_failures(
        variants()
            .enumerate()
            .map(|(index, variant)| (variant, action.tally(index).ok_or_else(nothing))),
    )?;
    let measured = variants().zip(tallies).zip(watches).zip(&instances).map(
        |(((variant, tally), watch), instance)| {
            let seen = watch
                .end(&instance.node, group.len() - 1)
                .into_iter()
                .chain(guards::of_clients(&tally));
            let findings = seen
                .map(|(kind, detail)| Finding {
                    kind,
                    cell: Some(job.cell),
                    variant: Some(variant),
                    detail,
                })
                .collect();
            Taken { variant, outcome: Outcome::Samples(tally.samples), findings }
        },
    );
    let measured = measured.collect();
    drop(action);
    parallel::each(instances, drop);
    Ok(measured)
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
