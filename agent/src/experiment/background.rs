//! A cell's background sessions on one node.

use super::environment::Environment;
use super::job::Job;
use crate::cluster::{Node, Role};
use crate::os::fault::logged;
use crate::os::launcher::{Child, error_line, excerpt};
use crate::os::seed::Seed;
use anyhow::{Context, Result, ensure};
use patchbench_driver::{Load, Sessions};
use std::time::{Duration, Instant};

/// Dropping it ends the sessions.
#[derive(Default)]
pub struct Background {
    holders: Vec<Sessions>,
    repeaters: Vec<Child>,
}

impl Background {
    /// Returns once all sessions have connected and `after_open` has run. Each reset gets other
    /// random numbers, since what the earlier sessions inserted may still be there.
    pub fn open(
        environment: &Environment,
        job: &Job,
        node: &mut Node,
        resets: usize,
    ) -> Result<Self> {
        let (mut background, measure) = (Self::default(), &environment.plan.measure);
        let seed = Seed(measure.seed).of("background").of(resets);
        for (index, load) in job.holders.iter().enumerate() {
            let load = Load { seed: seed.of("holders").of(index).0, ..load.clone() };
            let mut sessions =
                Sessions::open(&load, &node.target()).context("background sessions")?;
            sessions.run_once().context("background sessions")?;
            background.holders.push(sessions);
        }
        let connected = |node: &Node| {
            let processes = node.processes().into_iter();
            Vec::from_iter(
                processes.filter(|it| matches!(Role::of(*it), Role::Client | Role::Holder)),
            )
        };
        for group in job.work.background.iter().filter(|group| !group.holds && group.sessions > 0) {
            let (before, started) = (connected(node), Instant::now());
            let until_dropped = [
                format!("--time={}", i32::MAX),
                format!("--client={}", group.sessions),
                format!("--random-seed={}", seed.of(background.repeaters.len()).0),
            ];
            let pgbench = environment.scripts.pgbench(node, job, [(&group.script, 1)]);
            background.repeaters.push(pgbench.args(until_dropped).spawn()?);
            while connected(node).iter().filter(|it| !before.contains(it)).count() < group.sessions
            {
                environment.workspace.cancel().check()?;
                ensure!(!node.has_exited(), "the server exited");
                background.check_alive(environment, job)?;
                ensure!(
                    started.elapsed() < measure.timeout.0,
                    "the background sessions of {} did not all connect",
                    group.script
                );
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        environment.scripts.run(node, job, &job.work.after_open, measure.timeout.0)?;
        Ok(background)
    }

    pub fn check_alive(&mut self, environment: &Environment, job: &Job) -> Result<()> {
        for sessions in &mut self.holders {
            sessions.check_alive().context("background sessions")?;
        }
        for pgbench in &mut self.repeaters {
            // pgbench goes on while any of its clients is left.
            let output = pgbench.output_from(0);
            if pgbench.has_exited() || output.contains("error:") {
                let cause = error_line(&output).unwrap_or_default();
                let error =
                    logged(format!("a background session ended: {cause}"), excerpt(&output));
                return Err(environment.scripts.shorten_paths(job, &error));
            }
        }
        Ok(())
    }
}
