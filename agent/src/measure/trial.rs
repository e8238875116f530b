//! One cell in one round: fresh servers, warm-up, reset, and the timed part.

use super::clients::{self, Tally};
use super::guards::{self, Watch};
use super::job::Job;
use super::lab::Lab;
use super::mode::Method;
use super::server::Server;
use crate::cluster::dataset::Dataset;
use crate::parallel;
use crate::seed::Seed;
use anyhow::Result;
use patchbench_model::{Failure, Finding, Measure, Mode, Outcome};
use std::time::Duration;

pub struct Measured {
    pub variant: usize,
    pub outcome: Outcome,
    pub findings: Vec<Finding>,
}

/// Measures the variants, given with their data, in the order given.
pub fn run<'a>(
    lab: &'a Lab<'a>,
    job: &'a Job<'a>,
    method: Method,
    variants: &[(usize, &Dataset)],
    seed: Seed,
) -> Result<Vec<Measured>> {
    let mut measured = Vec::new();
    for group in
        variants.chunks(if method.mode == Mode::Paired { variants.len().max(1) } else { 1 })
    {
        let mut group = group.to_vec();
        while !group.is_empty() {
            let outcome = together(lab, job, method, &group, seed);
            // What an interrupt broke is no failure of the variant's.
            lab.context.cancel.check()?;
            match outcome {
                Ok(all) => {
                    measured.extend(all);
                    break;
                }
                // A server that crashes or spins disturbs the others, so they start over without it.
                Err(failures) => {
                    for (variant, failure) in failures {
                        group.retain(|(other, _)| *other != variant);
                        measured.push(Measured {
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
    lab: &'a Lab<'a>,
    job: &'a Job<'a>,
    method: Method,
    group: &[(usize, &Dataset)],
    seed: Seed,
) -> Result<Vec<Measured>, Failures> {
    let variants = || group.iter().map(|(variant, _)| *variant);
    let started = parallel::each(group, |(variant, dataset)| {
        Server::start(lab, job, dataset, lab.config(job, *variant))
    });
    let mut servers = all_or_failures(variants().zip(started))?;
    let mut clients = clients::connect(lab, job, method, &mut servers, seed);
    let default_warmup = Duration::from_millis(if method.mode == Mode::Paired { 20 } else { 100 });
    clients.warm_up(&mut servers, job.workload.spec.warmup.map_or(default_warmup, |span| span.0));

    parallel::each(&mut servers, Server::reset);
    let watches: Vec<_> = servers.iter().map(|server| Watch::begin(&server.cluster)).collect();
    let duration = lab.plan.measure.trial_duration(method.mode);
    for (index, part) in
        parts(duration, job.workload.spec.reset_every.map(|span| Measure::fit(method.mode, span.0)))
            .enumerate()
    {
        parallel::each(&mut servers, Server::reset);
        if !servers.iter().any(Server::has_failed) {
            clients.after_reset(&servers, seed.of(index));
            clients.run(&mut servers, part, seed.of(index));
        }
    }

    all_or_failures(
        variants().zip(servers.iter_mut().map(|server| server.failure().map_or(Ok(()), Err))),
    )?;
    let nothing = || Failure { cause: "no transaction was measured".into(), log: String::new() };
    let tallies: Vec<Tally> = all_or_failures(
        variants()
            .enumerate()
            .map(|(index, variant)| (variant, clients.tally(index).ok_or_else(nothing))),
    )?;
    let measured = variants().zip(tallies).zip(watches).zip(&servers).map(
        |(((variant, tally), watch), server)| {
            let seen = watch
                .end(&server.cluster, group.len() > 1)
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
            Measured { variant, outcome: Outcome::Samples(tally.samples), findings }
        },
    );
    let measured = measured.collect();
    drop(clients);
    parallel::each(servers, drop);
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
