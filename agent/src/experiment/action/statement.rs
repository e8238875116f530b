//! A statement that one client runs once after each reset, timed in milliseconds.

use super::once::Execution;
use crate::experiment::instance::Instance;
use anyhow::{Context, Result};
use patchbench_driver::{Load, Sessions, Transaction};
use patchbench_model::sample::Samples;
use patchbench_model::workload::MILLISECONDS;

pub struct Statement(Sessions);

impl Statement {
    pub fn open(load: &Load, instance: &Instance) -> Result<Self> {
        Ok(Self(Sessions::open(load, &instance.node.target())?))
    }

    pub fn send(&mut self) -> Result<Transaction> {
        self.0.run_once()?.into_iter().next().context("nothing ran")
    }
}

impl Execution for Statement {
    fn execute(&mut self) -> Result<Samples> {
        Ok([(MILLISECONDS.to_owned(), self.send()?.elapsed.as_secs_f64() * 1e3)].into())
    }
}
