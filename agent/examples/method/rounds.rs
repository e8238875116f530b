//! One cell's rounds, pooled over several runs.

use anyhow::{Context, Result};
use patchbench_model::{Outcome, RunResult};
use patchbench_report::stats::{self, Interval};

#[derive(Default)]
pub struct Rounds {
    pub log_ratios: Vec<f64>,
    seconds: f64,
    timed_seconds: f64,
}

impl Rounds {
    pub fn add(&mut self, result: &RunResult) {
        let tps = result.trials.iter().map(|trial| match &trial.outcome {
            Outcome::Samples(samples) => samples["tps"],
            Outcome::Failed(failure) => unreachable!("the run succeeded: {}", failure.cause),
        });
        self.log_ratios.extend(log_ratios(result, &Vec::from_iter(tps)));
        self.seconds += result.measuring_seconds;
        self.timed_seconds += timed_seconds(result);
    }

    pub fn timed_share(&self) -> f64 {
        self.timed_seconds / self.seconds
    }

    pub fn variance(&self) -> f64 {
        covariance(&self.log_ratios, &self.log_ratios)
    }

    pub fn seconds_a_round(&self) -> f64 {
        self.seconds / self.log_ratios.len() as f64
    }
}

/// The trials' nominal lengths together. Long transactions overrun them, so it is a lower bound.
pub fn timed_seconds(result: &RunResult) -> f64 {
    let length = |mode| Some(result.plan.as_ref()?.measure.trial_duration(mode).as_secs_f64());
    result.trials.iter().filter_map(|trial| length(trial.mode?)).sum()
}

/// For each round, the variant's value over the base's. `values` has one for each trial.
pub fn log_ratios(result: &RunResult, values: &[f64]) -> Vec<f64> {
    let of = |variant| {
        let trials = result.trials.iter().zip(values);
        trials.filter(move |(trial, _)| trial.variant == variant).map(|(_, value)| value.ln())
    };
    of(1).zip(of(0)).map(|(variant, base)| variant - base).collect()
}

pub fn interval(log_ratios: &[f64]) -> Result<Interval> {
    stats::paired(log_ratios, 0.05, false).context("too few rounds")
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn covariance(left: &[f64], right: &[f64]) -> f64 {
    let (left_mean, right_mean) = (mean(left), mean(right));
    let products = left.iter().zip(right).map(|(a, b)| (a - left_mean) * (b - right_mean));
    products.sum::<f64>() / (left.len() - 1) as f64
}
