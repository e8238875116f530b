//! Which cell comes next, in what order its variants run, and when to stop.
//!
//! This floor knows cells, variants and samples. All that concerns PostgreSQL is behind [`Experiment`].

pub mod hunt;
pub mod recorder;
#[cfg(test)]
mod tests;

use crate::experiment::{Experiment, Measured, Stage, Visit};
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::{Event, Failure, Measure, Outcome, Rule, RunResult, Stop, Trial, limits};
use recorder::Recorder;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// Where the rounds stand.
#[derive(Clone, Copy)]
pub struct Position {
    pub round: u32,
    pub cell: usize,
    /// The part of the budget that is used up.
    pub spent: Duration,
}

/// Is told how the rounds go.
pub trait Listener {
    fn stage(&mut self, stage: Stage, position: Position);
    fn failed(&mut self, cell: usize, variant: usize, failure: &Failure);
}

/// Measures until `measure` is satisfied. Rounds that the result already has are not repeated.
pub fn run(
    measure: &Measure,
    experiment: &mut dyn Experiment,
    recorder: &mut Recorder,
    listener: &mut dyn Listener,
) -> Result<()> {
    let result = recorder.result();
    let failed = result.trials.iter().filter(|trial| matches!(trial.outcome, Outcome::Failed(_)));
    // A run that is resumed keeps the rule that it began with.
    let is_new = result.evidence.is_empty() && result.trials.is_empty();
    let rule = if is_new { Rule::Spending } else { result.rule() };
    let mut rounds = Rounds {
        rule: Some(rule).filter(|rule| result.design.early_stopping && *rule != Rule::default()),
        failed: failed.map(|trial| (trial.cell, trial.variant)).collect(),
        spent: Duration::from_secs_f64(result.measuring_seconds),
        visits: visits(result),
        prepared: BTreeSet::new(),
        measure,
        experiment,
        recorder,
        listener,
    };
    rounds.run()
}

fn visits(result: &RunResult) -> Vec<usize> {
    let mut visits = vec![0; result.design.cells.len()];
    let all = BTreeSet::from_iter(result.trials.iter().map(|trial| (trial.cell, trial.round)));
    all.into_iter().for_each(|(cell, _)| visits[cell] += 1);
    visits
}

struct Rounds<'a, 'r> {
    measure: &'a Measure,
    experiment: &'a mut dyn Experiment,
    recorder: &'a mut Recorder<'r>,
    listener: &'a mut dyn Listener,
    /// What the evidence must name.
    rule: Option<Rule>,
    prepared: BTreeSet<usize>,
    /// These pairs of a cell and a variant are not tried again.
    failed: BTreeSet<(usize, usize)>,
    /// How often each cell was measured. A round may leave some out.
    visits: Vec<usize>,
    spent: Duration,
}

impl Rounds<'_, '_> {
    fn run(&mut self) -> Result<()> {
        let trials = &self.recorder.result().trials;
        let first = trials.last().map_or(0, |trial| trial.round);
        let mut done: BTreeSet<_> =
            trials.iter().filter(|trial| trial.round == first).map(|trial| trial.cell).collect();
        for round in first..limits::ROUNDS {
            let cells = self.cells_of(round, !done.is_empty());
            if cells.is_empty() {
                break;
            }
            let mut left = &Vec::from_iter(cells.into_iter().filter(|it| !done.contains(it)))[..];
            while !left.is_empty() {
                left = &left[self.visit(round, left)?..];
            }
            done.clear();
        }
        self.recorder.keep(self.experiment.finish())
    }

    /// A round that had begun before the run was resumed is finished, whatever is left of the budget.
    fn cells_of(&self, round: u32, has_begun: bool) -> Vec<usize> {
        let result = self.recorder.result();
        let mut cells = match self.measure.stop {
            Stop::Rounds(rounds) if round >= rounds => Vec::new(),
            Stop::Precision { precision, budget } if round > 0 => {
                match budget.0.saturating_sub(self.spent) {
                    Duration::ZERO if !has_begun => Vec::new(),
                    left => patchbench_report::next_cells(result, precision, left),
                }
            }
            _ => (0..result.design.cells.len()).collect(),
        };
        cells.retain(|cell| !self.alive(*cell).is_empty());
        cells
    }

    fn alive(&self, cell: usize) -> Vec<usize> {
        let variants = 0..self.recorder.result().design.variants.len();
        variants.filter(|variant| !self.failed.contains(&(cell, *variant))).collect()
    }

    /// Measures the first of these cells and perhaps some of the next. Returns how many.
    fn visit(&mut self, round: u32, cells: &[usize]) -> Result<usize> {
        let cell = cells[0];
        let position = Position { round, cell, spent: self.spent };
        let mut outcomes = Vec::new();
        if self.prepared.insert(cell) {
            let (variants, started) = (self.alive(cell), Instant::now());
            let mut announce = |stage| self.listener.stage(stage, position);
            let mut preparation = self.experiment.prepare(cell, &variants, &mut announce)?;
            for event in &mut preparation.events {
                if let Event::Evidence(evidence) = event {
                    evidence.rule = self.rule;
                }
            }
            // A hunt answers within its budget, whatever the time goes to.
            if self.measure.hunt {
                self.spent += started.elapsed();
            }
            self.recorder.keep(preparation.events)?;
            for (variant, failure) in preparation.failures {
                self.failed.insert((cell, variant));
                outcomes.push((variant, Outcome::Failed(failure)));
            }
        }
        self.listener.stage(Stage::Measuring, position);

        let prepared = cells.iter().take_while(|cell| self.prepared.contains(cell));
        let visits = Vec::from_iter(prepared.map(|&cell| Visit { cell, order: self.order(cell) }));
        let all = self.experiment.measure(round, &visits)?;
        let count = all.len();
        for (cell, measured) in cells.iter().zip(all) {
            self.record(round, *cell, std::mem::take(&mut outcomes), measured)?;
        }
        Ok(count)
    }

    fn order(&self, cell: usize) -> Vec<usize> {
        let (alive, seed) = (self.alive(cell), Seed(self.measure.seed).of("order").of(cell));
        let places = seed.balanced_order(self.visits[cell], alive.len());
        places.into_iter().map(|place| alive[place]).collect()
    }

    /// `outcomes` are those that were known before the cell was measured.
    fn record(
        &mut self,
        round: u32,
        cell: usize,
        mut outcomes: Vec<(usize, Outcome)>,
        measured: Measured,
    ) -> Result<()> {
        self.visits[cell] += 1;
        self.spent += measured.took;
        self.recorder.keep(measured.events)?;
        outcomes.extend(measured.outcomes);

        let mut trials = Vec::new();
        for (variant, outcome) in outcomes {
            if let Outcome::Failed(failure) = &outcome {
                self.failed.insert((cell, variant));
                self.listener.failed(cell, variant, failure);
            }
            trials.push(Trial { round, cell, variant, mode: Some(measured.mode), outcome });
        }
        self.recorder.record(Event::Trials { trials, measuring_seconds: self.spent.as_secs_f64() })
    }
}
