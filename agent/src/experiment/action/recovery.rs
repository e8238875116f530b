//! The replay of WAL after a crash.

use super::once::{Executed, Execution};
use crate::cluster::Node;
use crate::evidence::usage::{self, Usage};
use crate::experiment::instance::{Backends, Instance, InstancePlan};
use crate::os::process::Process;
use anyhow::{Context, Result, ensure};
use std::time::Duration;

pub struct Recovery;

impl Execution for Recovery {
    fn execute(&mut self, instance: &mut Instance) -> Result<Executed> {
        let InstancePlan { environment, dataset, .. } = instance.plan;
        let mut config = instance.plan.config.clone();
        config.settings.insert("log_line_prefix".into(), "%n ".into());
        instance.begin_timing(Backends::Passing);
        let mut node = Node::spawn(environment.workspace, config, dataset.folder())?;
        let mut allocated_bytes = None;
        node.wait_until_ready(|node| {
            let helpers = node.processes().into_iter().skip(1);
            let replaying = helpers.filter(|process| process.title().contains("startup"));
            allocated_bytes =
                replaying.filter_map(Process::peak_allocated).chain(allocated_bytes).max();
        })?;
        let (cpu, replay) =
            (Some(usage::cpu_since_start(&node)), Replay::in_log(&node.log_from(0)));
        let wal_bytes = replay.as_ref().map(|replay| replay.bytes);
        instance.end_timing_with(|usage| Usage {
            cpu,
            allocated_bytes,
            wal_bytes,
            io: None,
            ..usage
        });
        instance.adopt(node);
        let elapsed = replay
            .context("the server logged no replay; have `recovery` write to logged tables")?
            .elapsed;
        ensure!(
            elapsed >= Duration::from_millis(5),
            "the replay took {} ms, which is too short to time; have `recovery` write more",
            elapsed.as_millis()
        );
        Ok(Executed::taking(elapsed))
    }
}

/// The log leaves out what comes before and after: syncing the files, and a checkpoint.
#[derive(Debug, PartialEq)]
struct Replay {
    elapsed: Duration,
    bytes: u64,
}

impl Replay {
    fn in_log(log: &str) -> Option<Self> {
        let moment = |mark: &str| {
            let (prefix, rest) = log.lines().find_map(|line| line.split_once(mark))?;
            let milliseconds: u64 = prefix.split(' ').next()?.replace('.', "").parse().ok()?;
            let (high, low) = rest.split(' ').next()?.split_once('/')?;
            let hex = |digits| u64::from_str_radix(digits, 16).ok();
            Some((milliseconds, hex(high)? << 32 | hex(low)?))
        };
        let (start, end) = (moment("redo starts at ")?, moment("redo done at ")?);
        Some(Self {
            elapsed: Duration::from_millis(end.0.checked_sub(start.0)?),
            bytes: end.1.checked_sub(start.1)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_replay_lies_between_two_lines_of_the_log() {
        let log = "100.900 LOG:  redo starts at 0/FFFFFF00\n101.025 LOG:  redo done at 1/100 system usage: CPU\n";
        assert_eq!(
            Replay::in_log(log),
            Some(Replay { elapsed: Duration::from_millis(125), bytes: 512 })
        );
        assert_eq!(Replay::in_log("100.900 LOG:  redo is not required\n"), None);
    }
}
