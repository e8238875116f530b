//! One variant's freshly started server for one cell, with the cell's background sessions.

use super::job::Job;
use super::lab::Lab;
use crate::cluster::dataset::Dataset;
use crate::cluster::{Cluster, Config, Role};
use crate::fault::logged;
use crate::launcher::{Child, error_line, excerpt};
use anyhow::{Context, Result, ensure};
use patchbench_driver::Sessions;
use patchbench_model::Failure;
use std::time::{Duration, Instant};

pub struct Server<'a> {
    lab: &'a Lab<'a>,
    job: &'a Job<'a>,
    holders: Vec<Sessions>,
    repeaters: Vec<Child>,
    pub cluster: Cluster<'a>,
    /// Clients have run since the last reset.
    is_used: bool,
    error: Option<anyhow::Error>,
}

impl<'a> Server<'a> {
    pub fn start(
        lab: &'a Lab<'a>,
        job: &'a Job<'a>,
        dataset: &Dataset,
        config: Config<'a>,
    ) -> Result<Self, Failure> {
        let cluster =
            dataset.start(lab.context, config).map_err(|error| crate::fault::failure(&error))?;
        let mut server = Self {
            lab,
            job,
            holders: Vec::new(),
            repeaters: Vec::new(),
            cluster,
            is_used: false,
            error: None,
        };
        server.attempt(Self::open_background);
        server.failure().map_or(Ok(server), Err)
    }

    /// Does `work` unless the server has failed, and remembers if it fails now.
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
        let mut failure = self.cluster.explain(self.error.as_ref()?);
        if failure.cause.contains("relation \"pgbench_") && self.job.work.scale.is_none() {
            failure.cause += "; to load pgbench's tables, give the workload init = { scale = 1 }";
        }
        Some(failure)
    }

    pub fn reset(&mut self) {
        if std::mem::take(&mut self.is_used) && !self.job.work.reset.is_empty() {
            self.attempt(|server| {
                server.check_alive()?;
                // They may hold locks that the reset needs.
                server.holders.clear();
                server.repeaters.clear();
                server.run_untimed(&server.job.work.reset)?;
                server.open_background()
            });
        }
    }

    fn run_untimed(&self, scripts: &[String]) -> Result<()> {
        self.lab.run_untimed(&self.cluster, self.job, scripts, self.lab.plan.measure.timeout.0)
    }

    fn open_background(&mut self) -> Result<()> {
        for load in &self.job.holders {
            let mut sessions =
                Sessions::open(load, &self.cluster.target()).context("background sessions")?;
            sessions.run_once().context("background sessions")?;
            self.holders.push(sessions);
        }
        for group in
            self.job.work.background.iter().filter(|group| !group.holds && group.sessions > 0)
        {
            let connected = |cluster: &Cluster| {
                cluster
                    .processes()
                    .into_iter()
                    .filter(|it| matches!(Role::of(*it), Role::Client | Role::Holder))
                    .collect::<Vec<_>>()
            };
            let (before, started) = (connected(&self.cluster), Instant::now());
            let until_dropped = [
                format!("--time={}", i32::MAX),
                format!("--client={}", group.sessions),
                format!("--random-seed={}", self.lab.plan.measure.seed),
            ];
            self.repeaters.push(
                self.lab
                    .pgbench(&self.cluster, self.job, [(&group.script, 1)])
                    .args(until_dropped)
                    .spawn()?,
            );
            while connected(&self.cluster)
                .iter()
                .filter(|process| !before.contains(process))
                .count()
                < group.sessions
            {
                self.lab.context.cancel.check()?;
                self.check_alive()?;
                ensure!(
                    started.elapsed() < self.lab.plan.measure.timeout.0,
                    "the background sessions of {} did not all connect",
                    group.script
                );
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        self.run_untimed(&self.job.work.after_open)
    }

    fn check_alive(&mut self) -> Result<()> {
        ensure!(!self.cluster.has_exited(), "the server exited");
        for sessions in &mut self.holders {
            sessions.check_alive().context("background sessions")?;
        }
        for pgbench in &mut self.repeaters {
            // pgbench goes on while any of its clients is left.
            let output = pgbench.output_from(0);
            if pgbench.has_exited() || output.contains("error:") {
                let error = logged(
                    format!(
                        "a background session ended: {}",
                        error_line(&output).unwrap_or_default()
                    ),
                    excerpt(&output),
                );
                return Err(self.lab.shorten_paths(self.job, &error));
            }
        }
        Ok(())
    }
}
