//! A variant's nodes as a trial would find them, for work that is not measured.

use super::data::Datasets;
use super::environment::Environment;
use super::instance::{Instance, InstancePlan};
use super::job::Job;
use super::steps::Steps;
use crate::cluster::Node;
use crate::os::fault::Fault;
use anyhow::Result;

/// The cell's data must have been loaded. `work` gets the node that the clients use.
pub fn with_node<'a, T>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    datasets: &Datasets<'a>,
    variant: usize,
    work: impl FnOnce(&Node) -> Result<T>,
) -> Result<T> {
    if let Some((_, failure)) = datasets.failures(job, &[variant]).pop() {
        return Err(Fault::Logged(failure).into());
    }
    let (data, steps) = (datasets.of(job, &[variant])[0], Steps::default());
    let outcome = Instance::with(InstancePlan::new(environment, job, data, &steps), |instance| {
        if job.starts_stopped() {
            instance.attempt(Instance::start_nodes);
        }
        instance.attempt(|instance| work(instance.node()?))
    });
    environment.workspace.cancel().check()?;
    Ok(outcome.map_err(Fault::Logged)?)
}
