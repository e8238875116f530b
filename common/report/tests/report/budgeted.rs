//! Seeded runs of unequal cells under a budget, through the real allocation and the real report.

use crate::simulator::{Noise, empty_result, normal, trial};
use patchbench_model::*;
use patchbench_report::{Options, Report, Verdict, next_cells, open_cells};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use std::time::Duration;

/// Each cell's true ratio, the spread of a round's log ratio, and the seconds that a round takes.
const CELLS: [(f64, f64, f64); 6] = [
    (1.0, 0.01, 0.4),
    (1.0, 0.04, 0.4),
    (1.0, 0.2, 3.0),
    (1.05, 0.04, 1.0),
    (0.9, 0.08, 0.4),
    (4.0, 0.03, 0.4),
];

#[derive(Clone, Copy, Debug)]
pub struct Budgeted {
    /// Drift is not simulated here.
    pub noise: Noise,
    /// The first rule measures every open cell in every round.
    pub rule: Rule,
    /// The run is reported at each of these, and then continued.
    pub budgets: &'static [u64],
}

#[derive(Debug, Default)]
pub struct Shares {
    /// Of the runs, those in which every interval of every report held the truth.
    pub covered: f64,
    /// Of the runs, those in which some report called a cell with no effect faster or slower.
    pub alarms: f64,
    /// Of the cells, those that the first report decided.
    pub decided: f64,
}

impl Budgeted {
    fn measure(&self, result: &mut RunResult, budget: f64, random: &mut ChaCha8Rng) {
        while result.measuring_seconds < budget {
            let left = Duration::from_secs_f64(budget - result.measuring_seconds);
            let cells = match self.rule {
                Rule::Mixture => open_cells(result, Stop::DEFAULT_PRECISION),
                _ => next_cells(result, Stop::DEFAULT_PRECISION, left),
            };
            if cells.is_empty() {
                break;
            }
            let round = result.trials.last().map_or(0, |last| last.round + 1);
            for cell in cells {
                let (ratio, spread, seconds) = CELLS[cell];
                let trials = [(0, 1.0), (1, ratio)].map(|(variant, truth)| {
                    let mut luck = normal(random);
                    if let Noise::HeavyTailed = self.noise {
                        luck /= (0..3).map(|_| normal(random).powi(2)).sum::<f64>().sqrt();
                    }
                    trial(
                        round,
                        cell,
                        variant,
                        1000.0 * truth * (luck * spread / 2f64.sqrt()).exp(),
                    )
                });
                let measuring_seconds = result.measuring_seconds + seconds;
                result.apply(Event::Trials { trials: trials.into(), measuring_seconds });
            }
        }
    }

    pub fn shares(&self, runs: u64) -> Shares {
        let mut shares = Shares::default();
        for seed in 0..runs {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let mut result = empty_result(&["base", "patch"], CELLS.len());
            result.design.early_stopping = true;
            for cell in 0..CELLS.len() {
                let evidence = Evidence { cell, rule: Some(self.rule), ..Evidence::default() };
                result.apply(Event::Evidence(Box::new(evidence)));
            }
            let (mut covered, mut alarm) = (true, false);
            for budget in self.budgets {
                self.measure(&mut result, *budget as f64, random);
                let report = Report::new(&result, &Options::default()).unwrap();
                for (cell, (ratio, ..)) in report.tables[0].cells.iter().zip(CELLS) {
                    let it = &cell.variants[0];
                    covered &=
                        it.low.zip(it.high).is_none_or(|(low, high)| (low..=high).contains(&ratio));
                    alarm |=
                        ratio == 1.0 && matches!(it.verdict, Verdict::Faster | Verdict::Slower);
                    let is_decided = *budget == self.budgets[0] && it.verdict != Verdict::Unclear;
                    shares.decided += f64::from(is_decided) / (runs as usize * CELLS.len()) as f64;
                }
            }
            shares.covered += f64::from(covered) / runs as f64;
            shares.alarms += f64::from(alarm) / runs as f64;
        }
        shares
    }
}
