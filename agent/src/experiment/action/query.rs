//! A query that returns its own metrics, as the columns of one row.

use super::once::Execution;
use super::statement::Statement;
use crate::experiment::instance::Instance;
use crate::experiment::job::Job;
use anyhow::{Context, Result};
use patchbench_driver::Load;
use patchbench_model::sample::Samples;

pub struct Query<'a> {
    job: &'a Job<'a>,
    script: &'a str,
    statement: Statement,
}

impl<'a> Query<'a> {
    pub fn open(
        job: &'a Job<'a>,
        script: &'a str,
        load: &Load,
        instance: &Instance,
    ) -> Result<Self> {
        Ok(Self { job, script, statement: Statement::open(load, instance)? })
    }
}

impl Execution for Query<'_> {
    fn execute(&mut self) -> Result<Samples> {
        let (script, transaction) = (self.script, self.statement.send()?);
        let answer = transaction.answers.iter().rfind(|answer| !answer.columns.is_empty());
        let (columns, row) = answer
            .and_then(|answer| Some((&answer.columns, answer.first_row.as_ref()?)))
            .with_context(|| format!("{script} returned no row"))?;
        let sample = |metric: &String| {
            let column = columns.iter().position(|column| column.eq_ignore_ascii_case(metric));
            let column = column.with_context(|| {
                format!(
                    "{script} has no column for the metric {metric}, only {}",
                    columns.join(", ")
                )
            })?;
            let text = row[column].as_deref().unwrap_or("NULL");
            let value = text.parse::<f64>().ok().filter(|value| value.is_finite() && *value > 0.0);
            let value = value.with_context(|| {
                format!("{script} returned {text} for {metric}, which is not a positive number")
            })?;
            Ok((metric.clone(), value))
        };
        self.job.workload.spec.metrics.keys().map(sample).collect()
    }
}
