//! One variant's freshly started nodes for one cell, with the background sessions and the meters.

mod plan;
mod timing;
mod warming;

pub use plan::InstancePlan;
pub use timing::{Backends, Edge, Readings};

use super::background::Background;
use super::nodes;
use super::replication::Follower;
use crate::cluster::monitor::Monitor;
use crate::cluster::{Node, Role};
use crate::evidence::statistics::Statistics;
use crate::evidence::usage::Meter;
use crate::evidence::watch::Watch;
use crate::os::{fault, host};
use anyhow::{Context, Result, ensure};
use patchbench_model::Failure;
use patchbench_model::spec::Role as NodeRole;
use std::collections::BTreeSet;

/// It remembers its first error, after which it does nothing more.
pub struct Instance<'a> {
    pub plan: InstancePlan<'a>,
    pub readings: Readings,
    /// An earlier cell has run the same work on its nodes, and they were reset since.
    pub is_warmed: bool,
    /// These run from the start of timed work until the next untimed step.
    meters: Option<(Meter, Option<Watch>)>,
    background: Background,
    /// The primary is the first. There are none while the data rests.
    nodes: Vec<Node<'a>>,
    starts: usize,
    resets: usize,
    /// Clients have run since the last reset.
    is_used: bool,
    error: Option<anyhow::Error>,
}

impl<'a> Instance<'a> {
    pub fn start(plan: InstancePlan<'a>) -> Result<Self, Failure> {
        let mut instance = Self {
            plan,
            readings: Readings::default(),
            is_warmed: false,
            meters: None,
            background: Background::default(),
            nodes: Vec::new(),
            starts: 0,
            resets: 0,
            is_used: false,
            error: None,
        };
        instance.restore();
        instance.failure().map_or(Ok(instance), Err)
    }

    /// Resets it, and gives its running nodes to another cell with the same data and settings.
    /// There is none if that fails, since the failure would not be the new cell's.
    pub fn hand_over(mut self, plan: InstancePlan<'a>) -> Option<Self> {
        self.reset();
        self.attempt(|instance| {
            instance.check_alive()?;
            // The backends of the earlier cell would take slots and count as this one's.
            instance.node()?.await_at_most(0, &[Role::Client]);
            match plan.shared_cpu {
                Some(cpu) => instance.node()?.pin_new_backends(&[cpu]),
                None if instance.plan.shared_cpu.is_none() => Ok(()),
                None => instance.node()?.pin_new_backends(&host::cpus()),
            }
        })?;
        let is_warmed = self.resets > 0 && self.plan.job.does_the_same_as(plan.job);
        Some(Self { plan, is_warmed, readings: Readings::default(), ..self })
    }

    pub fn nodes(&self) -> &[Node<'a>] {
        &self.nodes
    }

    pub fn primary(&self) -> Result<&Node<'a>> {
        self.nodes.first().context("no node is running")
    }

    /// The node that the clients use.
    pub fn node(&self) -> Result<&Node<'a>> {
        self.named(self.plan.job.options.clients_on.as_ref())
    }

    fn named(&self, name: Option<&String>) -> Result<&Node<'a>> {
        let further = self.plan.job.options.nodes.iter().position(|node| Some(&node.name) == name);
        self.nodes.get(further.map_or(0, |index| index + 1)).context("no node is running")
    }

    /// The node whose catching up is timed, once it has nothing left to apply.
    pub fn awaited_follower(&self) -> Result<Option<Follower>> {
        let Some(name) = &self.plan.job.options.wait_for else { return Ok(None) };
        let follower = self.follower(name)?;
        follower.catch_up()?;
        Ok(Some(follower))
    }

    fn follower(&self, name: &String) -> Result<Follower> {
        let options = self.plan.job.options.nodes.iter().find(|node| node.name == *name);
        let options = options.with_context(|| format!("there is no node {name}"))?;
        Follower::connect(self.plan.environment, self.primary()?, self.named(Some(name))?, options)
    }

    /// It changes whenever sessions have to connect again.
    pub fn starts(&self) -> usize {
        self.starts
    }

    /// Does `work` unless the instance has failed, and remembers if it fails now.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        if self.error.is_some() {
            return None;
        }
        let outcome = work(self).map_err(|error| self.error.get_or_insert(error)).ok();
        // The work may have gone on past a step that failed.
        outcome.filter(|_| self.error.is_none())
    }

    /// Like [`Self::attempt`], for work that a reset has to undo.
    pub fn exercise<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        self.is_used = true;
        self.attempt(work)
    }

    /// Is `None` once it has failed, so that `?` ends a sequence of steps.
    pub fn alive(&self) -> Option<()> {
        self.error.is_none().then_some(())
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// Why nothing measured on it counts, if anything went wrong with it or its background sessions.
    pub fn failure(&mut self) -> Option<Failure> {
        self.attempt(Self::check_alive);
        let error = self.error.as_ref()?;
        let exited = self.nodes.iter_mut().position(Node::has_exited).unwrap_or(0);
        let mut failure = self
            .nodes
            .get_mut(exited)
            .map_or_else(|| fault::failure(error), |node| node.explain(error));
        if failure.cause.contains("relation \"pgbench_") && self.plan.job.work.scale.is_none() {
            failure.cause += "; to load pgbench's tables, give the workload init = { scale = 1 }";
        }
        Some(failure)
    }

    /// What `work` gives, unless anything went wrong with the instance.
    pub fn with<T>(
        plan: InstancePlan<'a>,
        work: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Result<T, Failure> {
        let mut instance = Self::start(plan)?;
        let outcome = work(&mut instance);
        let nothing = || Failure { cause: "no transaction ran".into(), log: String::new() };
        instance.failure().map_or_else(|| outcome.ok_or_else(nothing), Err)
    }

    /// Undoes what the clients did, as far as the workload asks for that.
    pub fn reset(&mut self) {
        let InstancePlan { environment, job, steps, .. } = self.plan;
        if self.is_used && steps.restores_each_execution {
            self.restore();
        } else if std::mem::take(&mut self.is_used) && !job.work.reset.is_empty() {
            self.end_timing();
            self.attempt(|instance| {
                instance.check_alive()?;
                // They may hold locks that the reset needs.
                instance.background = Background::default();
                let timeout = environment.plan.measure.timeout.0;
                environment.scripts.run(instance.primary()?, job, &job.work.reset, timeout)?;
                instance.resets += 1;
                instance.await_followers()?;
                instance.open_background()
            });
        }
    }

    /// Goes back to the data that the setup left, on new nodes unless the action needs them stopped.
    pub fn restore(&mut self) {
        self.stop();
        self.is_used = false;
        self.attempt(|instance| match instance.plan.job.starts_stopped() {
            true => instance.plan.dataset.restore(instance.plan.environment.workspace),
            false => instance.start_nodes(),
        });
    }

    /// Ends the nodes at once. Only a restore can follow.
    pub fn stop(&mut self) {
        self.end_timing();
        self.attempt(Self::check_alive);
        // A failed instance keeps its nodes, whose logs explain the failure.
        if !self.has_failed() {
            if let Some(primary) = self.nodes.first().filter(|_| self.plan.config.traces_modules) {
                self.note_programs(primary.loaded_modules());
            }
            self.background = Background::default();
            self.nodes.clear();
        }
    }

    pub fn note_programs(&mut self, traced: Option<BTreeSet<String>>) {
        if let Some(traced) = traced {
            self.readings.programs.get_or_insert_default().extend(traced);
        }
    }

    /// Takes over a primary that the action started itself.
    pub fn adopt(&mut self, primary: Node<'a>) {
        self.nodes = vec![primary];
    }

    pub fn start_nodes(&mut self) -> Result<()> {
        let InstancePlan { environment, job, dataset, .. } = self.plan;
        self.starts += 1;
        self.nodes = vec![dataset.start(environment.workspace, self.plan.config.clone())?];
        self.nodes.extend(nodes::start_all(environment, job, &self.nodes[0])?);
        self.warm()?;
        self.open_background()?;
        self.plan.shared_cpu.map_or(Ok(()), |cpu| self.node()?.pin_new_backends(&[cpu]))
    }

    /// What the clients' node has counted so far. The action must have closed its sessions.
    pub fn statistics(&self) -> Result<Statistics> {
        let (node, job) = (self.node()?, self.plan.job);
        let held =
            job.holders.iter().filter(|_| job.options.clients_on.is_none()).map(|it| it.clients);
        node.await_at_most(held.sum(), &[Role::Client, Role::Holder]);
        Statistics::read(&Monitor::beside_clients(node)?)
    }

    fn await_followers(&self) -> Result<()> {
        let mut followers =
            self.plan.job.options.nodes.iter().filter(|node| node.role != NodeRole::Plain);
        followers.try_for_each(|node| self.follower(&node.name)?.catch_up().map(drop))
    }

    fn open_background(&mut self) -> Result<()> {
        let InstancePlan { environment, job, .. } = self.plan;
        self.background = Background::open(environment, job, &mut self.nodes[0], self.resets)?;
        Ok(())
    }

    fn check_alive(&mut self) -> Result<()> {
        ensure!(!self.nodes.iter_mut().any(Node::has_exited), "the server exited");
        self.background.check_alive(self.plan.environment, self.plan.job)
    }
}
