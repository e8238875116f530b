//! How many standard errors make a finding, for each way of deciding the number of rounds.

use statrs::distribution::{ContinuousCDF, StudentsT};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Boundary {
    /// It holds at one number of rounds.
    Fixed,
    /// The other two hold at every number of rounds at once.
    Mixture,
    Spending,
}

impl Boundary {
    /// Whether the t statistic lies beyond it. Chance alone takes it there with probability `alpha`.
    pub fn rejects(self, freedom: f64, alpha: f64, t: f64) -> bool {
        match self {
            Self::Fixed => is_rarer_than(alpha, freedom, t),
            Self::Mixture => mixture(freedom, t) * alpha >= 1.0,
            Self::Spending => is_rarer_than(level(freedom + 1.0, alpha), freedom, t),
        }
    }

    /// The least t statistic that it rejects, by bisection.
    pub fn critical(self, freedom: f64, alpha: f64) -> f64 {
        let (mut low, mut high): (f64, f64) = (1e-6, 1e6);
        if !self.rejects(freedom, alpha, high) {
            return f64::INFINITY;
        }
        while high > low * (1.0 + 1e-9) {
            let middle = (low * high).sqrt();
            *(if self.rejects(freedom, alpha, middle) { &mut high } else { &mut low }) = middle;
        }
        high
    }
}

fn is_rarer_than(chance: f64, freedom: f64, t: f64) -> bool {
    // Beyond this the quantile barely moves, and its series converges slowly.
    const MOST_FREEDOM: f64 = 5000.0;
    StudentsT::new(0.0, 1.0, freedom.min(MOST_FREEDOM)).is_ok_and(|it| 2.0 * it.sf(t) <= chance)
}

/// The level of the t test after this many rounds. It is highest from 6 to a few dozen, where most
/// cells are decided, and then falls quickly enough for the whole to have a finite sum.
///
/// Neighbouring tests mostly err together, and less so the stricter they are. The constants of
/// `overlap` are fitted so that all tests together err with just under `alpha`, for any `alpha` up
/// to 5%. A test below measures that.
fn level(rounds: f64, alpha: f64) -> f64 {
    let rise = ((rounds - 2.0) / 4.0).clamp(0.0, 1.0).powi(2);
    let overlap = 3.6 - 1.65 * alpha.ln();
    alpha * rise / (1.0 + rounds / 40.0) / overlap
}

/// The weighted sum of three martingales, which are tight near 6, 30 and several hundred rounds. By
/// Ville's inequality it ever reaches `1 / alpha` with probability at most `alpha`.
fn mixture(freedom: f64, t: f64) -> f64 {
    const PRIORS: [(f64, f64); 3] = [(0.05, 0.2), (1.5, 0.3), (25.0, 0.5)];
    PRIORS.iter().map(|(precision, weight)| martingale(*precision, *weight, freedom, t)).sum()
}

/// The scale-invariant likelihood ratio under a normal prior on the standardized effect: Wang and
/// Ramdas's form of Lai's t sequence.
fn martingale(precision: f64, weight: f64, freedom: f64, t: f64) -> f64 {
    let (count, explained) = (freedom + 1.0, t * t / (t * t + freedom));
    let shrinkage = count / (count + precision);
    weight * (1.0 - shrinkage).sqrt() * (1.0 - shrinkage * explained).powf(-count / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    #[test]
    fn critical_values_match_printed_tables() {
        for (freedom, alpha, expected) in
            [(2.0, 0.05, 4.303), (9.0, 0.05, 2.262), (5.0, 0.001, 6.869), (1e6, 0.05, 1.960)]
        {
            assert!((Boundary::Fixed.critical(freedom, alpha) - expected).abs() < 1e-3);
        }
    }

    #[test]
    fn stored_results_keep_their_bounds_and_spending_is_tighter() {
        for (rounds, mixture, spending) in [(6.0, 14.5, 11.1), (10.0, 8.1, 6.6), (15.0, 6.3, 5.4)] {
            let critical = |boundary: Boundary| boundary.critical(rounds - 1.0, 0.05 / 30.0);
            assert!((critical(Boundary::Mixture) - mixture).abs() < 0.06, "{rounds}");
            assert!((critical(Boundary::Spending) - spending).abs() < 0.06, "{rounds}");
        }
    }

    /// The chance that samples with no effect ever cross the boundary, over `alpha`.
    ///
    /// Crossings are too rare to count. So each path gets an effect from one of several priors,
    /// and its crossing is weighed by the inverse of their likelihood ratio, which is exact.
    fn share_spent(alpha: f64, most_rounds: usize, paths: usize) -> f64 {
        const PRECISIONS: [f64; 7] = [0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0];
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut normal = || {
            let (radius, angle): (f64, f64) = (random.random(), random.random());
            (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * angle).cos()
        };
        let critical = |freedom| Boundary::Spending.critical(freedom as f64, alpha);
        let critical = Vec::from_iter((0..most_rounds).map(critical));
        let mut weigh = |precision: &f64| {
            let (effect, mut sum, mut squares) = (normal() / precision.sqrt(), 0.0, 0.0);
            for (freedom, critical) in (0u32..).map(f64::from).zip(&critical) {
                let sample = effect + normal();
                (sum, squares) = (sum + sample, squares + sample * sample);
                let explained = sum * sum / (freedom + 1.0);
                let t = (freedom * explained / (squares - explained)).sqrt();
                if critical.is_finite() && t >= *critical {
                    let ratios = PRECISIONS.iter().map(|it| martingale(*it, 1.0, freedom, t));
                    return PRECISIONS.len() as f64 / ratios.sum::<f64>();
                }
            }
            0.0
        };
        PRECISIONS.iter().cycle().take(paths).map(&mut weigh).sum::<f64>() / paths as f64 / alpha
    }

    #[test]
    fn spending_uses_most_of_its_allowance_and_no_more() {
        for family in [1.0, 30.0, 1000.0] {
            let share = share_spent(0.05 / family, 1000, 7000);
            assert!((0.8..0.98).contains(&share), "{share} with {family} comparisons");
        }
    }
}
