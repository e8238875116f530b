//! Confidence intervals for means of logarithms.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};
use statrs::function::beta::ln_beta;
use std::{cell::RefCell, collections::HashMap};

/// Two samples agree by chance too often for their spread to mean anything.
pub(crate) const FEWEST_SAMPLES: usize = 3;

/// The confidence sequence's normal priors on the standardized effect, as (precision, weight).
/// They are tight near 6, 30 and several hundred rounds.
const PRIORS: [(f64, f64); 3] = [(0.05, 0.2), (1.5, 0.3), (25.0, 0.5)];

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
    early_stopping: bool,
    /// Critical values by the bits of their degrees of freedom; most cells share one.
    known: RefCell<HashMap<u64, f64>>,
}

impl Confidence {
    pub fn new(alpha: f64, early_stopping: bool) -> Self {
        Self { alpha, early_stopping, known: RefCell::default() }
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
        } else if self.early_stopping {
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

    /// How many standard errors each bound lies from the estimate; infinite where none exists.
    fn critical(&self, freedom: f64) -> f64 {
        let find = if self.early_stopping { sequence_critical } else { student_critical };
        *self
            .known
            .borrow_mut()
            .entry(freedom.to_bits())
            .or_insert_with(|| find(freedom, self.alpha))
    }
}

fn student_critical(freedom: f64, alpha: f64) -> f64 {
    // Beyond this the quantile barely moves, and its series converges slowly.
    const MOST_FREEDOM: f64 = 5000.0;
    StudentsT::new(0.0, 1.0, freedom.min(MOST_FREEDOM))
        .map_or(f64::INFINITY, |student| boundary(|t| 2.0 * student.sf(t) <= alpha))
}

/// Each prior gives a scale-invariant test martingale (Wang and Ramdas's form of Lai's t sequence).
/// Their weighted sum is one too, so by Ville's inequality it ever reaches `1 / alpha` with
/// probability at most `alpha`.
fn sequence_critical(freedom: f64, alpha: f64) -> f64 {
    let count = freedom + 1.0;
    boundary(|t| {
        let explained = t * t / (t * t + freedom);
        let evidence = |(precision, weight): &(f64, f64)| {
            let shrinkage = count / (count + precision);
            weight * (1.0 - shrinkage).sqrt() * (1.0 - shrinkage * explained).powf(-count / 2.0)
        };
        PRIORS.iter().map(evidence).sum::<f64>() * alpha >= 1.0
    })
}

/// The least t statistic that `rejects`, by bisection.
fn boundary(rejects: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high): (f64, f64) = (1e-6, 1e6);
    if !rejects(high) {
        return f64::INFINITY;
    }
    while high > low * (1.0 + 1e-9) {
        let middle = (low * high).sqrt();
        *(if rejects(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_printed_tables() {
        for (freedom, alpha, expected) in
            [(2.0, 0.05, 4.303), (9.0, 0.05, 2.262), (5.0, 0.001, 6.869), (1e6, 0.05, 1.960)]
        {
            assert!((student_critical(freedom, alpha) - expected).abs() < 1e-3, "{freedom}");
        }
    }

    #[test]
    fn the_sequence_pays_a_modest_price_over_a_wide_range() {
        for freedom in [11.0, 30.0, 100.0, 500.0] {
            let price = sequence_critical(freedom, 0.01) / student_critical(freedom, 0.01);
            assert!((1.0..2.0).contains(&price), "{freedom}: {price}");
        }
        assert!(sequence_critical(5.0, 0.05 / 60.0) < 25.0);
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
