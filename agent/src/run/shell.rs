//! One variant's nodes with a cell's data, for a person to work on.

use super::prepare::Prepared;
use super::{Runner, engines};
use crate::build::reach::Difference;
use crate::cluster::Node;
use crate::experiment::{Datasets, Environment, with_node};
use crate::source;
use anyhow::Result;
use patchbench_model::Plan;
use std::collections::BTreeMap;

/// Gives `work` the node that the first cell's clients would use, and that cell's variables.
pub fn open<T>(
    runner: &Runner,
    plan: &Plan,
    variant: usize,
    work: impl FnOnce(&Node, &BTreeMap<String, String>) -> Result<T>,
) -> Result<T> {
    let (sources, builder) = (runner.sources(), runner.builder());
    let pin = source::pin(sources, plan)?;
    let prepared = Prepared::new(sources, plan, &pin)?;
    // No changed line is counted here, which spares a build.
    let uncounted = Vec::from_iter(plan.variants.iter().map(|_| Difference::default()));
    let engines = engines::obtain(builder, plan, &prepared.origins(sources)?, &uncounted)?;

    let host = builder.locks().host_for_building()?;
    runner.observer.step("loading data");
    let environment = Environment::new(&runner.workspace, plan, &engines, &prepared.patterns)?;
    let (job, mut datasets) = (&prepared.jobs[0], Datasets::new(builder));
    datasets.load(&environment, job)?;
    // A shell may stay open for days, and must not keep other agents waiting.
    drop(host);
    with_node(&environment, job, &datasets, variant, |node| {
        work(node, &job.of(variant).work.variables)
    })
}
