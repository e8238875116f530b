//! The hunt against a simulated screener, which starts no process and takes no time.

use super::{Changes, Field};
use crate::experiment::Screener;
use crate::os::fault::Fault;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::design::WorkloadDesign;
use patchbench_model::reach::Reach;
use patchbench_model::screening::{RegressionTests, Screening};
use patchbench_model::{
    Better, Cell, Design, Failure, Measure, Metric, Outcome, Percent, Span, Stop, Value,
};
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

const BUDGET: Duration = Duration::from_secs(300);
/// Each workload has two cells, and is named for the first.
const CELLS: usize = 400;

#[derive(Default)]
struct Simulation {
    seed: u64,
    /// By cell, the variant's speed over the base's, if it is not 1.
    ratios: BTreeMap<usize, f64>,
    /// By cell, a changed function that it runs, and how often.
    runs: BTreeMap<usize, (usize, u64)>,
    /// A cell and a variant.
    fails: BTreeSet<(usize, usize)>,
    count: Duration,
    trial: Duration,
    elapsed: Duration,
    interrupt: Option<Duration>,
    screened: BTreeSet<usize>,
}

impl Screener for Simulation {
    fn reach(&mut self, cell: usize) -> Result<Option<Vec<(usize, Reach)>>> {
        self.elapsed += self.count;
        let mut reach = Reach::default();
        if let Some((function, rate)) = self.runs.get(&cell) {
            (reach.lines, reach.per_second, reach.functions) =
                (1, *rate, [(*function, *rate)].into());
        }
        Ok((!self.fails.contains(&(cell, 1))).then(|| vec![(1, reach)]))
    }

    fn regression_tests(
        &mut self,
        _: &BTreeMap<usize, BTreeSet<usize>>,
        time: Duration,
    ) -> Result<BTreeMap<usize, RegressionTests>> {
        self.elapsed += time.min(Duration::from_secs(30));
        Ok(BTreeMap::new())
    }

    fn screen(&mut self, pass: u32, cell: usize, order: &[usize]) -> Result<Vec<(usize, Outcome)>> {
        anyhow::ensure!(self.interrupt.is_none_or(|at| self.elapsed < at), Fault::Cancelled);
        self.elapsed += self.trial;
        self.screened.insert(cell);
        let outcome = |variant: usize| {
            if self.fails.contains(&(cell, variant)) {
                return Outcome::Failed(Failure { cause: "simulated".into(), log: String::new() });
            }
            // Every tenth cell is far noisier than the others.
            let noise = if cell.is_multiple_of(10) { 0.2 } else { 0.05 };
            let stray: f64 =
                Seed(self.seed).of(pass).of(cell).of(variant).random().random_range(-noise..noise);
            let ratio = self.ratios.get(&cell).filter(|_| variant > 0).unwrap_or(&1.0);
            Outcome::Samples([("ms".into(), (1.0 + stray) / ratio)].into())
        };
        Ok(order.iter().map(|variant| (*variant, outcome(*variant))).collect())
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

impl Simulation {
    fn new() -> Self {
        let (count, trial) = (Duration::from_millis(150), Duration::from_millis(250));
        Self { count, trial, ..Self::default() }
    }

    /// With `changes`, all workloads but the first are candidates.
    fn hunt(&mut self, changes: Option<Changes>) -> Screening {
        let metric =
            Metric { name: "ms".into(), unit: "ms".into(), better: Better::Lower, primary: true };
        let workload =
            |cell: usize| WorkloadDesign { name: cell.to_string(), metrics: vec![metric.clone()] };
        let cell = |cell: usize| Cell {
            workload: (cell / 2 * 2).to_string(),
            axes: [("n".into(), Value::Int(cell as i64))].into(),
        };
        let design = Design {
            variants: vec!["base".into(), "patched".into()],
            workloads: (0..CELLS).step_by(2).map(workload).collect(),
            cells: (0..CELLS).map(cell).collect(),
            margin: Percent(2.0),
            early_stopping: true,
            paired_by_round: true,
        };
        let candidates =
            design.workloads.iter().skip(1).filter(|_| changes.is_some()).map(|it| &*it.name);
        let field = Field {
            design: &design,
            candidates: candidates.collect(),
            changes: changes.unwrap_or(Changes::Counted),
        };
        let stop = Stop::Precision { precision: Percent(1.0), budget: Span(BUDGET) };
        super::run(&Measure { stop, ..Measure::default() }, &field, self, &mut |_, _, _| ())
            .unwrap()
    }
}

#[test]
fn the_worst_and_the_best_of_400_cells_are_chosen() {
    for seed in 0..20 {
        let mut simulation =
            Simulation { seed, ratios: [(123, 0.85), (321, 1.2)].into(), ..Simulation::new() };
        let screening = simulation.hunt(None);
        assert!(screening.chosen.is_superset(&[123, 321].into()), "seed {seed}: {screening:?}");
        assert_eq!(
            (screening.chosen.len(), screening.only_screened, screening.skipped),
            (5, CELLS - 5, 0)
        );
        assert!(simulation.elapsed < BUDGET * 2 / 3);
    }
}

#[test]
fn a_budget_that_ends_the_first_pass_is_kept_and_owned_up_to() {
    let mut simulation = Simulation { trial: Duration::from_secs(1), ..Simulation::new() };
    let screening = simulation.hunt(None);
    assert_eq!((screening.only_screened, screening.skipped, screening.chosen.len()), (190, 205, 5));
}

#[test]
fn counting_goes_past_its_share_only_while_nothing_runs_the_patch() {
    let hunt = |runs: &[usize]| {
        let runs = runs.iter().map(|cell| (*cell, (0, 1000))).collect();
        Simulation { runs, count: Duration::from_millis(500), ..Simulation::new() }
            .hunt(Some(Changes::Counted))
    };
    assert_eq!(hunt(&[3, 200]).counted, 240);
    let late = hunt(&[200]);
    assert_eq!(late.counted, 299);
    assert!(late.chosen.contains(&200), "{late:?}");
    let never = hunt(&[]);
    assert_eq!((never.counted, never.skipped), (390, 8));
}

#[test]
fn a_function_that_one_workload_runs_is_not_hidden_by_a_line_that_all_run() {
    let mut simulation = Simulation::new();
    simulation.runs = (0..CELLS).map(|cell| (cell, (0, 1_000_000 + cell as u64))).collect();
    simulation.runs.insert(51, (1, 10));
    simulation.ratios.insert(50, 0.8);
    let screening = simulation.hunt(Some(Changes::Counted));
    assert!(screening.chosen.contains(&50));
    assert_eq!(screening.functions[&1], [0, 1].into());
    assert_eq!(screening.rates[&1], [(0, 1_000_399), (1, 10)].into());
    assert_eq!(simulation.screened.len(), 2 + 2 * 20);
    assert!(
        screening.chosen.iter().any(|cell| *cell < 2),
        "the given workload is measured as a check"
    );
}

#[test]
fn candidates_are_left_out_only_where_reach_rules_them_out() {
    let screened = |changes| Simulation::new().hunt(Some(changes));
    let unreached = screened(Changes::Counted);
    assert_eq!(
        (unreached.counted, unreached.reaching, unreached.chosen),
        (CELLS - 2, 0, [0, 1].into())
    );
    for screening in [Changes::PartlyCounted, Changes::Uncounted].map(screened) {
        assert_eq!(screening.only_screened + screening.chosen.len(), CELLS);
    }
}

#[test]
fn a_variant_s_failure_is_chosen_and_the_base_s_is_only_named() {
    let mut simulation =
        Simulation { fails: [(7, 1), (20, 0), (20, 1)].into(), ..Simulation::new() };
    let screening = simulation.hunt(Some(Changes::Counted));
    assert!(screening.chosen.contains(&7) && !screening.chosen.contains(&20));
    assert_eq!(screening.unrunnable, ["20".to_owned()].into());
}

#[test]
fn an_interrupt_keeps_what_the_trials_so_far_have_found() {
    let (interrupt, ratios) = (Some(Duration::from_secs(110)), [(123, 0.5)].into());
    let mut simulation = Simulation { interrupt, ratios, ..Simulation::new() };
    let screening = simulation.hunt(None);
    assert!(screening.chosen.contains(&123) && screening.chosen.len() == 5, "{screening:?}");
    assert_eq!(Some(simulation.elapsed), interrupt);
}
