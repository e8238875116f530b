//! A command line, run with the variant's own programs.

use super::once::{Executed, Execution, positive_number};
use crate::cluster::trace;
use crate::evidence::usage::Usage;
use crate::experiment::instance::{Backends, Instance, InstancePlan};
use crate::experiment::job::Job;
use crate::experiment::scripts::SHELL;
use crate::os::fault::logged;
use crate::os::launcher::{Finished, error_line, excerpt};
use crate::os::timer::{self, Timing};
use anyhow::{Context, Result, bail};
use patchbench_model::sample::Samples;
use patchbench_model::workload::Timed;
use regex_lite::Regex;

pub struct Command;

impl Execution for Command {
    fn execute(&mut self, instance: &mut Instance) -> Result<Executed> {
        let InstancePlan { environment, job, dataset, .. } = instance.plan;
        let Timed::Command(line) = &job.work.timed else { bail!("the workload has no command") };
        let (workspace, config) = (environment.workspace, &instance.plan.config);
        let timer = timer::install(&workspace.scratch.folder("timer")?)?;
        let program = timer.to_str().context("the scratch folder's name is not UTF-8")?;
        // Traces go here, and so do the sockets of the servers that a command starts itself.
        let spare = workspace.scratch.socket_folder()?;
        let mut command = match job.options.stopped {
            true => config.aim(
                config.own_program(&workspace.launcher, program),
                dataset.folder(),
                spare.path(),
            ),
            false => {
                instance.node()?.own_client(program).on_cpus(&environment.plan.measure.client_cpus)
            }
        };
        if config.traces_modules {
            command = trace::record(command, spare.path());
        }
        let command =
            command.reads(&timer).envs(&job.work.variables).args(SHELL).args(["-c", line]);

        let follower = instance.awaited_follower()?;
        instance.begin_timing(Backends::Passing);
        let Finished { status, output } =
            command.timeout(environment.plan.measure.timeout.0).finish()?;
        let (output, timing) = timer::split(&output);
        let Some(timing) = timing.filter(|_| status.success()) else {
            let reason = error_line(output).unwrap_or("it printed nothing");
            return Err(logged(
                format!("the command failed ({status}): {reason}"),
                excerpt(output),
            ));
        };
        let caught_up = follower.as_ref().map(|it| it.catch_up()).transpose()?;
        instance.end_timing_with(|usage| with_command(usage, &timing));
        instance.note_programs(trace::read(spare.path(), instance.plan.config.engine));
        let samples = own_metrics(job, output)?;
        Ok(Executed { samples, ..Executed::taking(timing.elapsed + caught_up.unwrap_or_default()) })
    }
}

/// The command's programs are under test no less than the node.
fn with_command(usage: Usage, timing: &Timing) -> Usage {
    Usage {
        cpu: usage.cpu.map(|cpu| cpu + timing.cpu),
        allocated_bytes: Some(usage.allocated_bytes.unwrap_or(0) + timing.memory_bytes),
        // Only the node's were counted.
        instructions: None,
        ..usage
    }
}

/// Load generators print their progress before their totals, so the last match counts.
fn own_metrics(job: &Job, output: &str) -> Result<Samples> {
    let sample = |(metric, pattern): (&String, &String)| {
        let found = Regex::new(&format!("(?m){pattern}"))?.captures_iter(output).last();
        let Some(text) = found.and_then(|found| found.get(1)).map(|group| group.as_str()) else {
            let cause =
                format!("the command printed nothing that the pattern for {metric} matches");
            return Err(logged(cause, excerpt(output)));
        };
        let cause =
            format!("the command printed {text} for {metric}, which is not a positive number");
        Ok((metric.clone(), positive_number(text).ok_or_else(|| logged(cause, excerpt(output)))?))
    };
    job.options.patterns.iter().map(sample).collect()
}
