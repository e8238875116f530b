//! The rounds against a simulated experiment, which starts no process and takes no time.

use super::recorder::{Recorder, Sink};
use super::{Listener, Position};
use crate::experiment::{Experiment, Measured, Preparation, Stage, Visit};
use crate::os::fault::Fault;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::design::WorkloadDesign;
use patchbench_model::{
    Better, Cell, Design, Event, Evidence, Failure, Finding, FindingKind, Measure, Metric, Mode,
    Outcome, Percent, Rule, RunId, RunResult, Span, Stop, Value,
};
use patchbench_report::{Options, Report, Verdict};
use rand::RngExt;
use std::collections::BTreeSet;
use std::time::Duration;

const VARIANTS: usize = 3;

#[derive(Default)]
struct Simulation {
    /// For each cell, the largest share by which a sample strays.
    noise: Vec<f64>,
    /// For each cell, the other variants' speed over the base's, if it is not 1.
    ratios: Vec<f64>,
    /// For each cell, what a measurement counts as, if it is not one second.
    seconds: Vec<f64>,
    /// A cell and a variant.
    cannot_prepare: Option<(usize, usize)>,
    /// A round, a cell and a variant.
    crashes: Option<(u32, usize, usize)>,
    /// A round and a cell.
    interrupted: Option<(u32, usize)>,
    /// How many further cells it measures at once.
    followers: usize,
    prepared: Vec<usize>,
    /// The round, the cell and the order of each measurement.
    measured: Vec<(u32, usize, Vec<usize>)>,
}

fn failure() -> Failure {
    Failure { cause: "simulated".into(), log: String::new() }
}

impl Experiment for Simulation {
    fn prepare(
        &mut self,
        cell: usize,
        _: &[usize],
        _: &mut dyn FnMut(Stage),
    ) -> Result<Preparation> {
        self.prepared.push(cell);
        let failed = self.cannot_prepare.filter(|(at, _)| *at == cell);
        let failures = Vec::from_iter(failed.map(|(_, variant)| (variant, failure())));
        let evidence = Box::new(Evidence { cell, ..Evidence::default() });
        Ok(Preparation { events: vec![Event::Evidence(evidence)], failures })
    }

    fn measure(&mut self, round: u32, visits: &[Visit]) -> Result<Vec<Measured>> {
        let together = visits.iter().take(1 + self.followers);
        together.map(|visit| self.visit(round, visit.cell, &visit.order)).collect()
    }
}

impl Simulation {
    fn visit(&mut self, round: u32, cell: usize, order: &[usize]) -> Result<Measured> {
        if self.interrupted == Some((round, cell)) {
            return Err(Fault::Cancelled.into());
        }
        self.measured.push((round, cell, order.into()));
        let outcome = |variant: usize| {
            if self.crashes == Some((round, cell, variant)) {
                return Outcome::Failed(failure());
            }
            let stray: f64 =
                Seed(7).of(round).of(cell).of(variant).random().random_range(-1.0..1.0);
            let ratio = self.ratios.get(cell).filter(|_| variant > 0).unwrap_or(&1.0);
            Outcome::Samples(
                [("tps".into(), 100.0 * ratio * (1.0 + stray * self.noise[cell]))].into(),
            )
        };
        let (kind, detail) = (FindingKind::ClientSaturated, format!("in round {round}"));
        Ok(Measured {
            outcomes: order.iter().map(|variant| (*variant, outcome(*variant))).collect(),
            events: vec![Event::Finding(Finding { kind, cell: Some(cell), variant: None, detail })],
            mode: Mode::Paired,
            took: Duration::from_secs_f64(*self.seconds.get(cell).unwrap_or(&1.0)),
        })
    }
}

struct Ignored;

impl Sink for Ignored {
    fn record(&mut self, _: &Event) -> Result<()> {
        Ok(())
    }
}

impl Listener for Ignored {
    fn stage(&mut self, _: Stage, _: Position) {}
    fn failed(&mut self, _: usize, _: usize, _: &Failure) {}
}

impl Simulation {
    fn of(noise: &[f64]) -> Self {
        Self { noise: noise.into(), ..Self::default() }
    }

    fn empty_result(&self) -> RunResult {
        let tps = Metric {
            name: "tps".into(),
            unit: "tps".into(),
            better: Better::Higher,
            primary: true,
        };
        let cell =
            |index| Cell { workload: "w".into(), axes: [("n".into(), Value::Int(index))].into() };
        let design = Design {
            variants: (0..VARIANTS).map(|index| format!("v{index}")).collect(),
            workloads: vec![WorkloadDesign { name: "w".into(), metrics: vec![tps] }],
            cells: (0..self.noise.len() as i64).map(cell).collect(),
            margin: Percent(2.0),
            early_stopping: true,
            paired_by_round: true,
        };
        let now = jiff::Timestamp::UNIX_EPOCH;
        RunResult::new(RunId::new(now, Default::default()), "simulated".into(), now, design)
    }

    fn run_on(&mut self, stop: Stop, result: &mut RunResult) -> Result<()> {
        let measure = Measure { stop, ..Measure::default() };
        super::run(&measure, self, &mut Recorder::new(result, &mut Ignored), &mut Ignored)
    }

    fn run(&mut self, stop: Stop) -> RunResult {
        let mut result = self.empty_result();
        self.run_on(stop, &mut result).unwrap();
        result.validate().unwrap();
        result
    }

    fn orders_of(&self, cell: usize) -> Vec<&Vec<usize>> {
        self.measured.iter().filter(|(_, at, _)| *at == cell).map(|(.., order)| order).collect()
    }
}

fn budget(seconds: u64) -> Stop {
    Stop::Precision { precision: Percent(1.0), budget: Span(Duration::from_secs(seconds)) }
}

#[test]
fn cells_are_prepared_once_and_variants_take_every_place() {
    let mut simulation = Simulation::of(&[0.1, 0.1]);
    let result = simulation.run(Stop::Rounds(VARIANTS as u32));
    assert_eq!(simulation.prepared, [0, 1]);
    let visits = Vec::from_iter(simulation.measured.iter().map(|(round, cell, _)| (*round, *cell)));
    assert_eq!(visits, [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1)]);
    for cell in 0..2 {
        let places =
            simulation.orders_of(cell).into_iter().flat_map(|order| order.iter().enumerate());
        assert_eq!(BTreeSet::from_iter(places).len(), VARIANTS * VARIANTS);
    }
    assert_eq!((result.trials.len(), result.measuring_seconds), (18, 6.0));
    assert_eq!(result.findings.len(), 2, "a finding that every round repeats is kept once");
}

#[test]
fn a_decided_cell_stops_and_a_noisy_one_runs_to_the_budget() {
    let mut simulation = Simulation::of(&[0.001, 0.5]);
    let result = simulation.run(budget(60));
    assert!((2..15).contains(&simulation.orders_of(0).len()));
    assert_eq!(result.measuring_seconds, 60.0);
}

#[test]
fn a_round_that_has_begun_is_finished() {
    assert_eq!(Simulation::of(&[0.5; 4]).run(budget(5)).measuring_seconds, 8.0);
}

#[test]
fn a_variant_that_fails_is_recorded_once_and_left_out_of_that_cell() {
    let mut simulation = Simulation {
        cannot_prepare: Some((0, 2)),
        crashes: Some((1, 1, 0)),
        ..Simulation::of(&[0.1, 0.1])
    };
    let result = simulation.run(Stop::Rounds(4));
    let failed = result.trials.iter().filter(|trial| matches!(trial.outcome, Outcome::Failed(_)));
    let failed = Vec::from_iter(failed.map(|trial| (trial.round, trial.cell, trial.variant)));
    assert_eq!(failed, [(0, 0, 2), (1, 1, 0)]);
    let has = |cell, variant| {
        Vec::from_iter(simulation.orders_of(cell).iter().map(|order| order.contains(&variant)))
    };
    assert_eq!(has(0, 2), [false; 4]);
    assert_eq!(has(1, 0), [true, true, false, false]);
    assert_eq!(has(1, 2), [true; 4]);
}

#[test]
fn a_run_that_resumes_at_any_point_ends_as_one_that_was_never_interrupted() {
    let simulation = || Simulation { crashes: Some((1, 0, 1)), ..Simulation::of(&[0.5; 3]) };
    for stop in [Stop::Rounds(4), budget(11)] {
        let whole = simulation().run(stop);
        for point in (0..4).flat_map(|round| (0..3).map(move |cell| (round, cell))) {
            let mut first = Simulation { interrupted: Some(point), ..simulation() };
            let mut result = first.empty_result();
            first.run_on(stop, &mut result).unwrap_err();
            simulation().run_on(stop, &mut result).unwrap();
            assert!(result == whole, "interrupted at {point:?} under {stop:?}");
        }
    }
}

#[test]
fn a_result_names_its_rule_and_what_each_cell_took() {
    let result = Simulation { seconds: vec![3.0], ..Simulation::of(&[0.5; 2]) }.run(budget(8));
    let seconds = Vec::from_iter(result.evidence.iter().map(|it| it.measuring_seconds));
    assert_eq!((result.rule(), seconds), (Rule::Spending, vec![Some(6.0), Some(2.0)]));

    let mut fixed = Simulation::of(&[0.5]).empty_result();
    fixed.design.early_stopping = false;
    Simulation::of(&[0.5]).run_on(Stop::Rounds(3), &mut fixed).unwrap();
    assert_eq!(fixed.format, 1, "a fixed count needs no rule, so every release reads it");
}

#[test]
fn a_run_that_began_without_a_rule_keeps_the_first() {
    let mut result = Simulation::of(&[0.5; 2]).empty_result();
    result.evidence.push(Evidence::default());
    Simulation::of(&[0.5; 2]).run_on(budget(20), &mut result).unwrap();
    assert_eq!((result.rule(), result.format), (Rule::Mixture, 1));
}

fn verdicts(result: &RunResult) -> Vec<Verdict> {
    let report = Report::new(result, &Options::default()).unwrap();
    report.tables[0].cells.iter().flat_map(|cell| &cell.variants).map(|it| it.verdict).collect()
}

/// In equal shares, the budget would give each cell 10 rounds.
#[test]
fn a_hopeless_and_slow_cell_does_not_starve_the_others() {
    let mut simulation = Simulation {
        ratios: vec![1.0, 1.05, 1.05],
        seconds: vec![10.0, 1.0, 1.0],
        ..Simulation::of(&[0.5, 0.05, 0.05])
    };
    let result = simulation.run(budget(120));
    assert_eq!(verdicts(&result)[2..], [Verdict::Faster; 4]);
    let early = simulation.measured.iter().filter(|(round, ..)| *round < 10);
    let early = Vec::from_iter(early.map(|(_, cell, _)| *cell));
    let rounds = [0, 1, 2].map(|cell| early.iter().filter(|it| **it == cell).count());
    assert!(rounds[0] == 3 && rounds[1].min(rounds[2]) >= 8, "{:?}", simulation.measured);
}

#[test]
fn verdicts_come_before_narrower_intervals() {
    let simulation = || Simulation { ratios: vec![1.2, 1.03], ..Simulation::of(&[0.05, 0.05]) };
    let mut short = simulation();
    assert_eq!(verdicts(&short.run(budget(75))), [Verdict::Faster; 4]);
    let mut long = simulation();
    long.run(budget(600));
    let first_rounds = short.measured.iter().take(40).filter(|(_, cell, _)| *cell == 0).count();
    assert!(first_rounds <= 9 && long.orders_of(0).len() > first_rounds, "{first_rounds}");
}

#[test]
fn variants_take_every_place_in_a_cell_that_skips_rounds() {
    let mut simulation = Simulation { seconds: vec![9.0], ..Simulation::of(&[0.5, 0.5]) };
    simulation.run(budget(250));
    let orders = simulation.orders_of(0);
    assert!(orders.len() >= 9 && 2 * orders.len() < simulation.orders_of(1).len());
    for block in orders.chunks_exact(VARIANTS) {
        let places = block.iter().flat_map(|order| order.iter().enumerate());
        assert_eq!(BTreeSet::from_iter(places).len(), VARIANTS * VARIANTS);
    }
}

#[test]
fn an_unclear_cell_says_about_how_much_more_it_needs() {
    let simulation = || Simulation { ratios: vec![1.03], ..Simulation::of(&[0.05]) };
    let needs = |result: &RunResult| {
        let footer = Report::new(result, &Options::default()).unwrap().footer;
        Vec::from_iter(footer.into_iter().filter(|it| it.label == "unclear").map(|it| it.text))
    };
    let mut result = simulation().run(budget(12));
    assert_eq!(needs(&result), ["about 30 s more may decide w"]);
    simulation().run_on(budget(12 + 2 * 30), &mut result).unwrap();
    assert_eq!((verdicts(&result), needs(&result)), (vec![Verdict::Faster; 2], Vec::new()));
}

#[test]
fn cells_that_are_measured_together_give_the_same_result() {
    let simulation =
        |followers| Simulation { followers, crashes: Some((1, 1, 2)), ..Simulation::of(&[0.5; 3]) };
    assert!(simulation(1).run(budget(30)) == simulation(0).run(budget(30)));
}
