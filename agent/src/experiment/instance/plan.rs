//! What an instance is started from.

use super::Edge;
use crate::cluster::Config;
use crate::cluster::dataset::Dataset;
use crate::experiment::environment::Environment;
use crate::experiment::job::Job;
use crate::experiment::method::Spread;
use crate::experiment::steps::Steps;
use anyhow::Result;

/// All that it takes to start an instance, and to start it again.
#[derive(Clone)]
pub struct InstancePlan<'a> {
    pub environment: &'a Environment<'a>,
    /// The cell as this variant runs it.
    pub job: &'a Job<'a>,
    pub dataset: &'a Dataset<'a>,
    pub config: Config<'a>,
    pub steps: &'a Steps,
    /// Backends run on this CPU, with their client.
    pub shared_cpu: Option<usize>,
    pub spread: Spread,
    /// It is called where each stretch of timed work begins and ends.
    pub at_edge: Option<&'a (dyn Fn(Edge) -> Result<()> + Sync)>,
}

impl<'a> InstancePlan<'a> {
    pub fn new(
        environment: &'a Environment<'a>,
        job: &'a Job<'a>,
        (variant, dataset): (usize, &'a Dataset<'a>),
        steps: &'a Steps,
    ) -> Self {
        let config =
            Config { database: dataset.database().into(), ..environment.config(job, variant) };
        Self {
            environment,
            job: job.of(variant),
            dataset,
            config,
            steps,
            shared_cpu: None,
            spread: Spread::default(),
            at_edge: None,
        }
    }
}
