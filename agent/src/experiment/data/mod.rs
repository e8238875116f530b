//! Each cell's data: loaded once on every variant, and shared by the cells that would load the same.

use super::environment::Environment;
use super::job::Job;
use crate::cluster::dataset::Dataset;
use crate::os::fault::{self, bad_input};
use crate::os::{files, parallel};
use anyhow::Result;
use patchbench_model::Failure;
use std::collections::BTreeMap;

/// They are found by a job's data key, and then by variant.
#[derive(Default)]
pub struct Datasets(BTreeMap<String, Vec<Result<Dataset, Failure>>>);

impl Datasets {
    pub fn has(&self, job: &Job) -> bool {
        self.0.contains_key(&job.data_key)
    }

    pub fn load(&mut self, environment: &Environment, job: &Job) -> Result<()> {
        let loaded = parallel::each(0..environment.engines.len(), |variant| {
            load(environment, job, variant).map_err(|error| fault::failure(&error))
        });
        environment.workspace.cancel().check()?;
        files::settle(environment.workspace.scratch.root())?;
        self.0.insert(job.data_key.clone(), loaded);
        Ok(())
    }

    /// Those of the variants whose data loaded, in the order given.
    pub fn of(&self, job: &Job, variants: &[usize]) -> Vec<(usize, &Dataset)> {
        let loaded = &self.0[&job.data_key];
        variants.iter().filter_map(|it| Some((*it, loaded[*it].as_ref().ok()?))).collect()
    }

    /// Those of the variants whose data did not load, with the cause.
    pub fn failures(&self, job: &Job, variants: &[usize]) -> Vec<(usize, Failure)> {
        let loaded = &self.0[&job.data_key];
        variants.iter().filter_map(|it| Some((*it, loaded[*it].as_ref().err()?.clone()))).collect()
    }
}

/// Loads a cell's data with one variant's own programs.
fn load(environment: &Environment, job: &Job, variant: usize) -> Result<Dataset> {
    let data_files = job.work.data_files.iter();
    let data_files =
        data_files.map(|name| Ok((name.as_str(), job.workload.file(name).map_err(bad_input)?)));
    // Loading is allowed sixty times as long as a transaction.
    let timeout = environment.plan.measure.timeout.0 * 60;
    Dataset::load(
        environment.workspace,
        environment.config(job, variant),
        &environment.templates[variant],
        &data_files.collect::<Result<Vec<_>>>()?,
        |node| {
            if let Some(scale) = job.work.scale {
                node.client("pgbench")
                    .args(["--initialize", "--quiet", &format!("--scale={scale}")])
                    .timeout(timeout)
                    .run("load pgbench's tables")?;
            }
            environment.scripts.run(node, job, &job.work.setup, timeout)?;
            environment.scripts.run(node, job, &job.work.reset, timeout)
        },
    )
}
