//! One variant's samples of one metric on one cell.

use crate::metric::{is_exact, is_usable};
use crate::stats::Moments;
use patchbench_model::{Metric, Outcome, Trial};

#[derive(Clone, Default)]
pub(crate) struct Series {
    /// In ascending order.
    rounds: Vec<u32>,
    values: Vec<f64>,
    /// What survives beside a failure is a biased selection, so a failed series has no samples.
    pub failed: bool,
}

/// What rounding the samples may have hidden, on the scale of logarithms.
pub(crate) struct Rounding {
    pub variance: f64,
    /// The error that more samples do not average out, because all round the same way.
    pub bias: f64,
}

impl Series {
    /// One series for each variant, from one cell's trials in the order of their rounds.
    pub fn split(trials: &[&Trial], variants: usize, metric: &Metric) -> Vec<Self> {
        let mut all = vec![Self::default(); variants];
        for trial in trials {
            let Some(series) = all.get_mut(trial.variant).filter(|it| !it.failed) else { continue };
            let sample = match &trial.outcome {
                Outcome::Samples(samples) => samples.get(&metric.name).copied(),
                Outcome::Failed(_) => Some(f64::NAN),
            };
            match sample {
                Some(value) if is_usable(metric, value) => series.push(trial.round, value),
                Some(_) => *series = Self { failed: true, ..Self::default() },
                None => {}
            }
        }
        all
    }

    fn push(&mut self, round: u32, value: f64) {
        self.rounds.push(round);
        self.values.push(value);
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The samples of those rounds that one of `others` has too.
    pub fn shared_with(&self, others: &[&Self]) -> Self {
        if others.iter().any(|other| other.rounds == self.rounds) {
            return self.clone();
        }
        let mut shared = Self::default();
        for (round, value) in self.rounds.iter().zip(&self.values) {
            if others.iter().any(|other| other.rounds.binary_search(round).is_ok()) {
                shared.push(*round, *value);
            }
        }
        shared
    }

    pub fn logs(&self) -> Vec<f64> {
        self.values.iter().map(|value| value.ln()).collect()
    }

    /// Both must have the same rounds.
    pub fn log_ratios_to(&self, reference: &Self) -> Vec<f64> {
        self.values.iter().zip(&reference.values).map(|(to, from)| (to / from).ln()).collect()
    }

    /// Both must have the same rounds.
    pub fn differences_from(&self, reference: &Self) -> Vec<f64> {
        self.values.iter().zip(&reference.values).map(|(to, from)| to - from).collect()
    }

    pub fn has_zero(&self) -> bool {
        self.values.contains(&0.0)
    }

    /// The geometric mean, or the arithmetic one where a sample is zero.
    pub fn mean(&self) -> Option<f64> {
        if self.has_zero() {
            return Some(Moments::of(&self.values).mean);
        }
        // Relative to the first sample, so that equal samples give exactly their value.
        let first = self.values.first()?;
        let sum: f64 = self.values.iter().map(|value| (value / first).ln()).sum();
        Some(first * (sum / self.len() as f64).exp())
    }

    /// A coarse clock can give 12, 12, 12 and 13, 13, 13 for 12.49 and 12.51.
    pub fn rounding(&self, metric: &Metric) -> Rounding {
        const FINEST: f64 = 1e-9;
        let moments = Moments::of(&self.values);
        let is_whole = |scaled: f64| (scaled - scaled.round()).abs() <= scaled * 1e-13;
        let step = (0..12)
            .map(|decimals| 10f64.powi(decimals))
            .find(|scale| self.values.iter().all(|value| is_whole(value * scale)))
            .filter(|_| !is_exact(metric))
            .map_or(0.0, f64::recip);
        let relative = (step / moments.mean).max(FINEST);
        let dithered = moments.variance.sqrt() >= step / 2.0;
        Rounding {
            variance: relative * relative / 12.0,
            bias: if dithered { 0.0 } else { -(1.0 - relative / 2.0).ln() },
        }
    }
}
