//! Turns the rounds' position into progress for a person.

use crate::experiment::Stage;
use crate::rounds::{Listener, Position};
use crate::workspace::Observer;
use patchbench_model::{Cell, Design, Failure, Plan, Progress, Stop};
use std::time::Duration;

pub struct Display<'a> {
    plan: &'a Plan,
    design: Design,
    observer: &'a dyn Observer,
    round: Option<u32>,
}

impl<'a> Display<'a> {
    pub fn new(plan: &'a Plan, design: &Design, observer: &'a dyn Observer) -> Self {
        Self { plan, design: design.clone(), observer, round: None }
    }

    /// The share that is done, and the seconds that all of it takes.
    fn estimate(&self, Position { round, cell, spent }: Position) -> (f64, f64) {
        match self.plan.measure.stop {
            Stop::Precision { budget, .. } => {
                (spent.div_duration_f64(budget.0).min(1.0), budget.0.as_secs_f64())
            }
            Stop::Rounds(_) if (round, cell) == (0, 0) => {
                (0.0, self.plan.estimated_time().as_secs_f64())
            }
            Stop::Rounds(rounds) => {
                let done = f64::from(round) + cell as f64 / self.design.cells.len() as f64;
                let fraction = done / f64::from(rounds);
                (fraction, spent.as_secs_f64() / fraction)
            }
        }
    }
}

/// Where a hunt stands before its rounds. With a fixed number of rounds, it has no time to keep to.
pub fn of_hunt(plan: &Plan, step: &str, cell: Option<&Cell>, spent: Duration) -> Progress {
    let budget = match plan.measure.stop {
        Stop::Precision { budget, .. } => Some(budget.0),
        Stop::Rounds(_) => None,
    };
    Progress {
        step: step.into(),
        cell: cell.map(Cell::to_string),
        fraction: budget.map(|budget| spent.div_duration_f64(budget).min(1.0)),
        seconds_left: budget.map(|budget| budget.saturating_sub(spent).as_secs()),
    }
}

impl Listener for Display<'_> {
    fn stage(&mut self, stage: Stage, position: Position) {
        let number = position.round + 1;
        if self.round.replace(number) != Some(number) {
            self.observer.round(number);
        }
        let (fraction, total) = self.estimate(position);
        self.observer.progress(Progress {
            step: match stage {
                Stage::Preparing(step) => step.into(),
                Stage::Measuring => format!("round {number}"),
            },
            cell: Some(self.design.cells[position.cell].to_string()),
            fraction: Some(fraction),
            seconds_left: Some((total - position.spent.as_secs_f64()).max(0.0) as u64),
        });
    }

    fn failed(&mut self, cell: usize, variant: usize, failure: &Failure) {
        let (variant, cell) = (&self.design.variants[variant], &self.design.cells[cell]);
        self.observer.log(&format!("{variant} failed on {cell}: {}", failure.cause));
    }
}
