//! One trial: the nodes that exist, the steps that make their state, the timed action, and the meters around it.

mod action;
mod background;
mod client_patches;
mod data;
mod environment;
mod guards;
mod instance;
pub mod job;
mod method;
mod nodes;
pub mod preflight;
mod probe;
mod programs;
mod psql_errors;
mod reach;
mod real;
mod regression_tests;
mod replication;
mod screener;
mod scripts;
mod settings;
mod sharing;
mod steps;
mod survey;
mod trial;
mod untimed;

pub use client_patches::ClientPatches;
pub use data::Datasets;
pub use environment::{Engines, Environment};
pub use real::RealExperiment;
pub use screener::RealScreener;
pub use untimed::with_node;

use anyhow::Result;
use patchbench_model::reach::Reach;
use patchbench_model::screening::RegressionTests;
use patchbench_model::{Event, Failure, Mode, Outcome};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// All that the rounds ask for samples. Cells and variants are indexes into the run's design.
///
/// A variant's failure is data. An error means that the run cannot go on.
pub trait Experiment {
    /// Does a cell's untimed work, once, before its first trial.
    fn prepare(
        &mut self,
        cell: usize,
        variants: &[usize],
        announce: &mut dyn FnMut(Stage),
    ) -> Result<Preparation>;

    /// Makes the first of the visits, and as many of the next as are cheaper to make with it.
    fn measure(&mut self, round: u32, visits: &[Visit]) -> Result<Vec<Measured>>;

    /// What there is still to say after the last trial.
    fn finish(&mut self) -> Vec<Event> {
        Vec::new()
    }
}

/// The cheap looks by which a hunt chooses its cells.
pub trait Screener {
    /// The reach of each variant that has lines to count, unless it is unknown for any of them.
    fn reach(&mut self, cell: usize) -> Result<Option<Vec<(usize, Reach)>>>;

    /// By variant, the regression tests that run the changed functions other than those `seen`.
    fn regression_tests(
        &mut self,
        seen: &BTreeMap<usize, BTreeSet<usize>>,
        time: Duration,
    ) -> Result<BTreeMap<usize, RegressionTests>>;

    /// Takes one short trial of each variant in `order`, with none of a cell's preparation.
    fn screen(&mut self, pass: u32, cell: usize, order: &[usize]) -> Result<Vec<(usize, Outcome)>>;

    /// The time that it has taken so far.
    fn elapsed(&self) -> Duration;
}

#[derive(Clone, Copy)]
pub enum Stage {
    /// An untimed step, such as `loading data`.
    Preparing(&'static str),
    Measuring,
}

pub struct Preparation {
    /// Findings, evidence and settings.
    pub events: Vec<Event>,
    /// These variants cannot be measured on the cell.
    pub failures: Vec<(usize, Failure)>,
}

/// One trial of each of these variants, on a cell that has been prepared.
pub struct Visit {
    pub cell: usize,
    pub order: Vec<usize>,
}

pub struct Measured {
    /// One for each variant that was asked for.
    pub outcomes: Vec<(usize, Outcome)>,
    pub events: Vec<Event>,
    pub mode: Mode,
    /// This counts against the budget.
    pub took: Duration,
}
