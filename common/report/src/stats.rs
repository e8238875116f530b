//! Confidence intervals for means of logarithms.

use crate::boundary::Boundary;
use patchbench_model::{Rule, limits};
use statrs::distribution::{Binomial, DiscreteCDF};
use statrs::function::beta::ln_beta;
use std::{cell::RefCell, collections::HashMap};

/// Two samples agree by chance too often for their spread to mean anything.
pub(crate) const FEWEST_SAMPLES: usize = 3;

/// An estimate and its bounds, all as natural logarithms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn half_width(&self) -> f64 {
        (self.high - self.low) / 2.0
    }

    /// Nothing, where the bounds are too far apart to say anything.
    pub(crate) fn around(estimate: f64, half_width: f64) -> Option<Self> {
        const WIDEST: f64 = 20.0;
        let (low, high) = (estimate - half_width, estimate + half_width);
        (estimate.is_finite() && half_width < WIDEST).then_some(Self { estimate, low, high })
    }
}

/// The mean of per-round log ratios, with bounds that miss the truth with probability `alpha`.
///
/// With `early_stopping` they hold at every number of rounds at once. There are none for too few
/// rounds, or for ratios that are all equal, whose spread is unknown.
pub fn paired(log_ratios: &[f64], alpha: f64, early_stopping: bool) -> Option<Interval> {
    let varies = log_ratios.iter().any(|ratio| *ratio != log_ratios[0]);
    let valid = varies && alpha > 0.0 && alpha < 1.0;
    valid.then(|| Confidence::new(alpha, early_stopping).paired(Moments::of(log_ratios)))?
}

#[derive(Clone, Copy)]
pub(crate) struct Moments {
    pub count: usize,
    pub mean: f64,
    pub variance: f64,
}

impl Moments {
    pub fn of(values: &[f64]) -> Self {
        let count = values.len();
        let mean = values.iter().sum::<f64>() / count as f64;
        let squares: f64 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
        Self { count, mean, variance: squares / (count as f64 - 1.0) }
    }

    pub fn with_variance_at_least(self, floor: f64) -> Self {
        Self { variance: self.variance.max(floor), ..self }
    }

    fn variance_of_mean(self) -> f64 {
        self.variance / self.count as f64
    }
}

/// Makes intervals at one level.
pub(crate) struct Confidence {
    alpha: f64,
    boundary: Boundary,
    /// Critical values by the bits of their degrees of freedom; most cells share one.
    known: RefCell<HashMap<u64, f64>>,
}

impl Confidence {
    pub fn new(alpha: f64, early_stopping: bool) -> Self {
        Self::under(alpha, early_stopping.then_some(Rule::Mixture))
    }

    /// Without a rule, the number of rounds was fixed beforehand.
    pub fn under(alpha: f64, rule: Option<Rule>) -> Self {
        let boundary = match rule {
            None => Boundary::Fixed,
            Some(Rule::Spending) => Boundary::Spending,
            Some(_) => Boundary::Mixture,
        };
        Self { alpha, boundary, known: RefCell::default() }
    }

    pub fn paired(&self, differences: Moments) -> Option<Interval> {
        if differences.count < FEWEST_SAMPLES {
            return None;
        }
        let critical = self.critical(differences.count as f64 - 1.0);
        Interval::around(differences.mean, critical * differences.variance_of_mean().sqrt())
    }

    /// Welch's interval for the difference of two means. Both variances must be positive.
    pub fn unpaired(&self, from: Moments, to: Moments) -> Option<Interval> {
        if from.count.min(to.count) < FEWEST_SAMPLES {
            return None;
        }
        let variance = from.variance_of_mean() + to.variance_of_mean();
        let share =
            |side: Moments| (side.variance_of_mean() / variance).powi(2) / (side.count - 1) as f64;
        let critical = self.critical(1.0 / (share(from) + share(to)));
        Interval::around(to.mean - from.mean, critical * variance.sqrt())
    }

    /// The sign test: whether rounds that went one way outnumber the others by more than chance.
    pub fn outnumbers(&self, these: usize, others: usize) -> bool {
        let count = these + others;
        if these <= others {
            false
        } else if self.boundary != Boundary::Fixed {
            // The likelihood ratio under Jeffreys's prior is a test martingale.
            let mixture = ln_beta(these as f64 + 0.5, others as f64 + 0.5) - ln_beta(0.5, 0.5);
            mixture + count as f64 * 2f64.ln() >= -self.alpha.ln()
        } else {
            Binomial::new(0.5, count as u64)
                .is_ok_and(|it| 2.0 * it.cdf(others as u64) <= self.alpha)
        }
    }

    /// The change from the first value to the last, along the least-squares line.
    pub fn trend(&self, values: &[f64]) -> Option<Interval> {
        if values.len() <= FEWEST_SAMPLES {
            return None;
        }
        let (moments, count) = (Moments::of(values), values.len() as f64);
        let time_squares = count * (count * count - 1.0) / 12.0;
        let product = |(time, value): (usize, &f64)| time as f64 * (value - moments.mean);
        let slope = values.iter().enumerate().map(product).sum::<f64>() / time_squares;
        let residue = (moments.variance * (count - 1.0) - slope * slope * time_squares).max(0.0);
        let error = (residue / (count - 2.0) / time_squares).sqrt();
        Interval::around(slope * (count - 1.0), self.critical(count - 2.0) * error * (count - 1.0))
    }

    /// The number of rounds at which an interval of `rounds` has shrunk to `share` of its width,
    /// if the spread stays as it is. There is none beyond the most rounds that a run can have.
    pub fn rounds_to_narrow(&self, rounds: usize, share: f64) -> Option<usize> {
        let wanted = share * self.critical(rounds as f64 - 1.0) / (rounds as f64).sqrt();
        let is_enough = |count: usize| {
            self.boundary.rejects(count as f64 - 1.0, self.alpha, wanted * (count as f64).sqrt())
        };
        let (mut few, mut enough) = (rounds, limits::ROUNDS as usize);
        if !(share > 0.0 && few < enough && is_enough(enough)) {
            return None;
        }
        while enough - few > 1 {
            let middle = (few * enough).isqrt().max(few + 1);
            *(if is_enough(middle) { &mut enough } else { &mut few }) = middle;
        }
        Some(enough)
    }

    /// How many standard errors each bound lies from the estimate; infinite where none exists.
    pub fn critical(&self, freedom: f64) -> f64 {
        let find = || self.boundary.critical(freedom, self.alpha);
        *self.known.borrow_mut().entry(freedom.to_bits()).or_insert_with(find)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forecast_names_the_first_round_that_is_narrow_enough() {
        let confidence = Confidence::under(0.05 / 30.0, Some(Rule::Spending));
        let width =
            |rounds: usize| confidence.critical(rounds as f64 - 1.0) / (rounds as f64).sqrt();
        for (rounds, share) in [(4, 0.99), (4, 0.1), (10, 0.5), (200, 0.3)] {
            let enough = confidence.rounds_to_narrow(rounds, share).unwrap();
            assert!((width(enough)..width(enough - 1)).contains(&(share * width(rounds))));
        }
        for share in [1e-4, 0.0, -1.0, f64::NAN] {
            assert_eq!(confidence.rounds_to_narrow(10, share), None);
        }
    }

    #[test]
    fn welch_uses_satterthwaites_freedom() {
        let side = |mean| Moments { count: 6, mean, variance: 0.03 };
        let interval = Confidence::new(0.05, false).unpaired(side(1.0), side(1.5)).unwrap();
        assert!((interval.high - 0.7228).abs() < 1e-4, "{interval:?}");
    }

    #[test]
    fn there_are_no_bounds_without_a_spread() {
        for ratios in [&[][..], &[0.1, 0.2], &[0.1; 20], &[0.1, f64::NAN, 0.2]] {
            assert_eq!(paired(ratios, 0.05, false), None);
        }
        assert!(paired(&[0.1, 0.11, 0.12], 0.05, false).is_some_and(|it| it.low > 0.08));
    }
}
