//! A query that returns its own metrics, as the columns of one row.

use super::once::{Executed, Execution, positive_number};
use super::session::Session;
use crate::experiment::instance::{Backends, Instance};
use anyhow::{Context, Result};
use patchbench_driver::Load;

pub struct Query {
    script: String,
    session: Session,
}

impl Query {
    pub fn new(load: Load) -> Self {
        Self { script: load.scripts[0].0.name().into(), session: Session::new(load) }
    }
}

impl Execution for Query {
    fn execute(&mut self, instance: &mut Instance) -> Result<Executed> {
        self.session.open(instance)?;
        instance.begin_timing(Backends::Lasting);
        let (script, sent) = (&self.script, self.session.send()?);
        let row = sent.first_row.with_context(|| format!("{script} returned no row"))?;
        let sample = |metric: &String| {
            let column = sent.columns.iter().position(|column| column.eq_ignore_ascii_case(metric));
            let column = column.with_context(|| {
                format!(
                    "{script} has no column for the metric {metric}, only {}",
                    sent.columns.join(", ")
                )
            })?;
            let text = row[column].as_deref().unwrap_or("NULL");
            let value = positive_number(text).with_context(|| {
                format!("{script} returned {text} for {metric}, which is not a positive number")
            })?;
            Ok((metric.clone(), value))
        };
        let samples =
            instance.plan.job.workload.spec.metrics.keys().map(sample).collect::<Result<_>>()?;
        Ok(Executed { samples, ..Executed::default() })
    }

    fn close(&mut self) {
        self.session.close();
    }
}
