//! Seeded runs with a known truth, through the real stopping rule and the real report.

use patchbench_model::design::WorkloadDesign;
use patchbench_model::*;
use patchbench_report::{Options, Report, Verdict, open_cells};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug)]
pub enum Noise {
    Normal,
    /// Student's t with three degrees of freedom.
    HeavyTailed,
    /// The host's speed wanders and falls, also between the two trials of a round.
    Drifting,
}

pub const NOISES: [Noise; 3] = [Noise::Normal, Noise::HeavyTailed, Noise::Drifting];

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub noise: Noise,
    /// The standard deviation of one round's log ratio, drift aside.
    pub spread: f64,
    pub ratio: f64,
    pub cells: usize,
    /// With early stopping, the budget.
    pub rounds: u32,
    pub early_stopping: bool,
}

/// Shares of the runs.
#[derive(Debug, Default)]
pub struct Tally {
    /// Every interval of the report held the truth.
    pub covered: f64,
    /// Some cell was called faster or slower.
    pub alarms: f64,
    pub all_same: f64,
    pub median_rounds: usize,
}

/// A finished result without trials: one metric, `tps`, and one axis, `clients`.
pub fn empty_result(variants: &[&str], cells: usize) -> RunResult {
    let tps =
        Metric { name: "tps".into(), unit: "tps".into(), better: Better::Higher, primary: true };
    let cell = |clients| Cell {
        workload: "w".into(),
        axes: [("clients".into(), Value::Int(clients))].into(),
    };
    let design = Design {
        variants: variants.iter().map(ToString::to_string).collect(),
        workloads: vec![WorkloadDesign { name: "w".into(), metrics: vec![tps] }],
        cells: (1..=cells as i64).map(cell).collect(),
        margin: Percent(2.0),
        early_stopping: false,
        paired_by_round: true,
    };
    let epoch = Default::default();
    RunResult {
        status: Status::Done,
        ..RunResult::new(RunId::new(epoch, 0), "A title".into(), epoch, design)
    }
}

pub fn trial(round: u32, cell: usize, variant: usize, tps: f64) -> Trial {
    let outcome = Outcome::Samples([("tps".into(), tps)].into());
    Trial { round, cell, variant, mode: Some(Mode::Paired), outcome }
}

pub fn normal(random: &mut ChaCha8Rng) -> f64 {
    let (radius, angle): (f64, f64) = (random.random(), random.random());
    (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * angle).cos()
}

impl Scenario {
    pub fn run(&self, seed: u64) -> RunResult {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut result = empty_result(&["base", "patch"], self.cells);
        result.design.early_stopping = self.early_stopping;
        result.evidence.push(Evidence { rule: Some(Rule::Spending), ..Evidence::default() });
        let (mut open, mut host): (Vec<usize>, f64) = ((0..self.cells).collect(), 0.0);
        for round in 0..self.rounds {
            for cell in &open {
                let first = usize::from(random.random::<bool>());
                for variant in [first, 1 - first] {
                    let mut luck = normal(random);
                    match self.noise {
                        Noise::Normal => {}
                        Noise::HeavyTailed => {
                            luck /= (0..3).map(|_| normal(random).powi(2)).sum::<f64>().sqrt()
                        }
                        Noise::Drifting => host += 0.005 * normal(random) - 0.001,
                    }
                    let truth = if variant == 0 { 1000.0 } else { 1000.0 * self.ratio };
                    let tps = truth * (host + luck * self.spread / 2f64.sqrt()).exp();
                    result.trials.push(trial(round, *cell, variant, tps));
                }
            }
            if self.early_stopping {
                open = open_cells(&result, Stop::DEFAULT_PRECISION);
            }
            if open.is_empty() {
                break;
            }
        }
        result
    }

    pub fn tally(&self, runs: u64) -> Tally {
        let (mut tally, mut rounds) = (Tally::default(), Vec::new());
        let share = |holds: bool| f64::from(holds) / runs as f64;
        for seed in 0..runs {
            let report = Report::new(&self.run(seed), &Options::default()).unwrap();
            let all = || report.tables[0].cells.iter().map(|cell| &cell.variants[0]);
            tally.covered +=
                share(all().all(|it| (it.low.unwrap()..=it.high.unwrap()).contains(&self.ratio)));
            tally.alarms += share(report.any(Verdict::Faster) || report.any(Verdict::Slower));
            tally.all_same += share(all().all(|it| it.verdict == Verdict::Same));
            rounds.extend(all().map(|it| it.measurement.rounds));
        }
        rounds.sort_unstable();
        Tally { median_rounds: rounds[rounds.len() / 2], ..tally }
    }
}
