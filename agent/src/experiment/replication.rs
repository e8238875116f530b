//! A standby or a subscriber, as it follows the primary.

use super::environment::Environment;
use crate::cluster::Node;
use crate::cluster::monitor::{Monitor, literal};
use crate::os::cancel::Cancel;
use crate::os::fault::logged;
use crate::os::launcher::excerpt;
use crate::os::process::Process;
use anyhow::{Context, Result, ensure};
use patchbench_model::options::NodeOptions;
use patchbench_model::spec::Role;
use rustix::process::Signal;
use std::fs::File;
use std::time::{Duration, Instant};

pub struct Follower {
    name: String,
    primary: Monitor,
    /// A standby is asked itself, since it tells the primary about its replay only now and then.
    standby: Option<Monitor>,
    log: File,
    log_start: u64,
    cancel: Cancel,
    timeout: Duration,
}

impl Follower {
    pub fn connect(
        environment: &Environment,
        primary: &Node,
        node: &Node,
        options: &NodeOptions,
    ) -> Result<Self> {
        let primary = Monitor::apart(primary)?;
        primary.run("SET synchronous_commit = local")?;
        Ok(Self {
            name: options.name.clone(),
            primary,
            standby: (options.role == Role::Standby).then(|| Monitor::apart(node)).transpose()?,
            log: node.log().try_clone()?,
            log_start: node.log_length(),
            cancel: environment.workspace.cancel().clone(),
            timeout: environment.plan.measure.timeout.0,
        })
    }

    /// Waits until it has applied all that the primary has written so far, and returns how long.
    pub fn catch_up(&self) -> Result<Duration> {
        let started = Instant::now();
        self.wait_for(&flush(&self.primary)?)?;
        Ok(started.elapsed())
    }

    /// Stops the primary's sender, runs `write`, and returns what lets the node catch up.
    pub fn hold_back(&self, primary: &Node, write: impl FnOnce() -> Result<()>) -> Result<Backlog> {
        let pid = self.primary.value(&format!(
            "SELECT pid::text FROM pg_stat_replication WHERE {}",
            self.own_row()
        ))?;
        let is_sender =
            |process: &Process| process.pid_inside().is_some_and(|it| it.to_string() == pid);
        let sender =
            primary.processes().into_iter().find(is_sender).context("its WAL sender is gone")?;
        sender.signal(Signal::STOP);
        let mut backlog = Backlog { sender, end: String::new() };
        write()?;
        backlog.end = flush(&self.primary)?;
        ensure!(
            !self.has_reached(&backlog.end)?,
            "{} was not held back, or the backlog wrote no WAL",
            self.name
        );
        Ok(backlog)
    }

    /// Lets it go on, and returns how long it took to catch up.
    pub fn release(&self, mut backlog: Backlog) -> Result<Duration> {
        let (end, started) = (std::mem::take(&mut backlog.end), Instant::now());
        drop(backlog);
        self.wait_for(&end)?;
        Ok(started.elapsed())
    }

    fn own_row(&self) -> String {
        format!("application_name = {}", literal(&self.name))
    }

    fn has_reached(&self, position: &str) -> Result<bool> {
        let answer = match &self.standby {
            Some(standby) => {
                standby.value(&format!("SELECT (pg_last_wal_replay_lsn() >= '{position}')::text"))
            }
            // A subscriber confirms a position only after it has applied all before it.
            None => self.primary.value(&format!(
                "SELECT bool_or(write_lsn >= '{position}')::text FROM pg_stat_replication WHERE {}",
                self.own_row()
            )),
        };
        Ok(answer.with_context(|| format!("node {}", self.name))? == "true")
    }

    fn wait_for(&self, position: &str) -> Result<()> {
        let started = Instant::now();
        while !self.has_reached(position)? {
            check_log(&crate::os::files::text_from(&self.log, self.log_start, 1 << 16))
                .with_context(|| format!("node {}", self.name))?;
            ensure!(
                started.elapsed() < self.timeout,
                "{} did not catch up within {} s; raise `timeout` if it needs longer",
                self.name,
                self.timeout.as_secs()
            );
            // The pause limits the error of the time to a hundredth.
            self.cancel.sleep((started.elapsed() / 100).max(Duration::from_micros(500)))?;
        }
        Ok(())
    }
}

/// WAL that a node has not been sent yet. The sender goes on when this is dropped.
pub struct Backlog {
    sender: Process,
    end: String,
}

impl Drop for Backlog {
    fn drop(&mut self) {
        self.sender.signal(Signal::CONT);
    }
}

/// Writes out the primary's WAL, and returns where it ends.
pub fn flush(primary: &Monitor) -> Result<String> {
    primary.run(
        "SELECT pg_logical_emit_message(true, 'patchbench', '')
         WHERE pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()",
    )?;
    primary.value("SELECT pg_current_wal_flush_lsn()::text")
}

/// A subscriber that cannot apply a change says so in its log, and tries again for ever.
pub fn check_log(log: &str) -> Result<()> {
    let worker_failed =
        log.lines().any(|line| line.contains("replication") && line.contains("exit code 1"));
    match log.lines().find_map(|line| line.split_once("ERROR:  ")).filter(|_| worker_failed) {
        Some((_, cause)) => {
            Err(logged(format!("replication failed: {}", excerpt(cause)), excerpt(log)))
        }
        None => Ok(()),
    }
}
