//! The rounds against a simulated experiment, which starts no process and takes no time.

use super::recorder::{Recorder, Sink};
use super::{Listener, Position};
use crate::experiment::{Experiment, Measured, Preparation, Stage};
use crate::os::fault::Fault;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::design::WorkloadDesign;
use patchbench_model::{
    Better, Cell, Design, Event, Failure, Finding, FindingKind, Measure, Metric, Mode, Outcome,
    Percent, RunId, RunResult, Span, Stop, Value,
};
use rand::RngExt;
use std::collections::BTreeSet;
use std::time::Duration;

const VARIANTS: usize = 3;

/// Each of its measurements counts as one second.
#[derive(Default)]
struct Simulation {
    /// For each cell, the largest share by which a sample strays.
    noise: Vec<f64>,
    /// A cell and a variant.
    cannot_prepare: Option<(usize, usize)>,
    /// A round, a cell and a variant.
    crashes: Option<(u32, usize, usize)>,
    /// A round and a cell.
    interrupted: Option<(u32, usize)>,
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
        Ok(Preparation { events: Vec::new(), failures })
    }

    fn measure(&mut self, round: u32, cell: usize, order: &[usize]) -> Result<Measured> {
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
            Outcome::Samples([("tps".into(), 100.0 * (1.0 + stray * self.noise[cell]))].into())
        };
        let (kind, detail) = (FindingKind::ClientSaturated, format!("in round {round}"));
        Ok(Measured {
            outcomes: order.iter().map(|variant| (*variant, outcome(*variant))).collect(),
            events: vec![Event::Finding(Finding { kind, cell: Some(cell), variant: None, detail })],
            mode: Mode::Paired,
            took: Duration::from_secs(1),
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
            assert_eq!(result, whole, "interrupted at {point:?} under {stop:?}");
        }
    }
}
