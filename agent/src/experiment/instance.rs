//! One variant's freshly started node for one cell, with the cell's background sessions.

use super::background::Background;
use super::environment::Environment;
use super::job::Job;
use crate::cluster::dataset::Dataset;
use crate::cluster::{Config, Node};
use crate::os::fault;
use anyhow::{Result, ensure};
use patchbench_model::Failure;

/// It remembers its first error, after which it does nothing more.
pub struct Instance<'a> {
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    background: Background,
    pub node: Node<'a>,
    /// Clients have run since the last reset.
    is_used: bool,
    error: Option<anyhow::Error>,
}

impl<'a> Instance<'a> {
    pub fn start(
        environment: &'a Environment<'a>,
        job: &'a Job<'a>,
        dataset: &Dataset,
        config: Config<'a>,
    ) -> Result<Self, Failure> {
        let node =
            dataset.start(environment.workspace, config).map_err(|error| fault::failure(&error))?;
        let background = Background::default();
        let mut instance = Self { environment, job, background, node, is_used: false, error: None };
        instance.attempt(Self::open_background);
        instance.failure().map_or(Ok(instance), Err)
    }

    /// Does `work` unless the instance has failed, and remembers if it fails now.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        if self.error.is_some() {
            return None;
        }
        work(self).map_err(|error| self.error = Some(error)).ok()
    }

    /// Like [`Self::attempt`], for work that a reset has to undo.
    pub fn exercise<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        self.is_used = true;
        self.attempt(work)
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// Why nothing measured on it counts, if anything went wrong with it or its background sessions.
    pub fn failure(&mut self) -> Option<Failure> {
        self.attempt(Self::check_alive);
        let mut failure = self.node.explain(self.error.as_ref()?);
        if failure.cause.contains("relation \"pgbench_") && self.job.work.scale.is_none() {
            failure.cause += "; to load pgbench's tables, give the workload init = { scale = 1 }";
        }
        Some(failure)
    }

    pub fn reset(&mut self) {
        let (environment, job) = (self.environment, self.job);
        if std::mem::take(&mut self.is_used) && !job.work.reset.is_empty() {
            self.attempt(|instance| {
                instance.check_alive()?;
                // They may hold locks that the reset needs.
                instance.background = Background::default();
                let timeout = environment.plan.measure.timeout.0;
                environment.scripts.run(&instance.node, job, &job.work.reset, timeout)?;
                instance.open_background()
            });
        }
    }

    fn open_background(&mut self) -> Result<()> {
        self.background = Background::open(self.environment, self.job, &mut self.node)?;
        Ok(())
    }

    fn check_alive(&mut self) -> Result<()> {
        ensure!(!self.node.has_exited(), "the server exited");
        self.background.check_alive(self.environment, self.job)
    }
}
