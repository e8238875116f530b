//! A statement's planning time and planner memory, as EXPLAIN reports them.

use super::once::{Executed, Execution};
use super::session::Session;
use super::statement::Statement;
use crate::experiment::instance::{Backends, Instance};
use anyhow::{Context, Result};
use patchbench_driver::Load;
use patchbench_model::metrics::{PLANNER_MEMORY, PLANNING, Planning};
use patchbench_model::sample::Samples;

/// EXPLAIN has the option MEMORY from this version on.
const REPORTS_MEMORY: u32 = 17;

pub struct Planned {
    explaining: Session,
    /// The statement itself, where its execution is measured too.
    executing: Option<Statement>,
}

impl Planned {
    pub fn new(load: Load, instance: &Instance) -> Self {
        let major = instance.plan.config.engine.major_version();
        let memory = if major >= Some(REPORTS_MEMORY) { "MEMORY, " } else { "" };
        let explain = format!("EXPLAIN ({memory}SUMMARY, COSTS OFF, FORMAT JSON) ");
        let scripts =
            load.scripts.iter().map(|(script, weight)| (script.prefixed(&explain), *weight));
        let is_executed = instance.plan.job.options.planning == Planning::BesideExecution;
        Self {
            explaining: Session::new(Load { scripts: scripts.collect(), ..load.clone() }),
            executing: is_executed.then(|| Statement::new(load)),
        }
    }

    fn explain(&mut self) -> Result<Samples> {
        let plan = self.explaining.send()?.first_row.and_then(|row| row.into_iter().next()?);
        let plan = plan
            .context("the statement's last result is not its plan; end the file with the query")?;
        // The summary comes last. The plan before it may nest too deeply for a parser.
        let figure = |key: &str| {
            let (_, rest) = plan.rsplit_once(&format!("\"{key}\": "))?;
            rest.split([',', '\n']).next()?.parse::<f64>().ok()
        };
        let time = figure("Planning Time").context("the statement has no planning time")?;
        let memory = figure("Memory Used").map(|kb| (PLANNER_MEMORY.to_owned(), kb));
        Ok([(PLANNING.to_owned(), time)].into_iter().chain(memory).collect())
    }
}

impl Execution for Planned {
    fn execute(&mut self, instance: &mut Instance) -> Result<Executed> {
        self.explaining.open(instance)?;
        match self.executing {
            Some(_) => instance.end_timing(),
            None => instance.begin_timing(Backends::Lasting),
        }
        let samples = self.explain()?;
        let executed = self.executing.as_mut().map(|it| it.execute(instance)).transpose()?;
        Ok(Executed { samples, ..executed.unwrap_or_default() })
    }

    fn close(&mut self) {
        self.explaining.close();
        self.executing.iter_mut().for_each(Statement::close);
    }
}
