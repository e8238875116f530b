//! Whether a cell can be measured on the nodes that the cell before it has used.

use super::environment::Environment;
use super::job::Job;
use super::method::Method;
use super::steps::Steps;
use patchbench_model::Mode;
use patchbench_model::options::Restore;
use std::time::Duration;

/// Beside a longer trial, a start costs too little to save.
const LONGEST_TRIAL: Duration = Duration::from_secs(1);

/// A cell that has had its first visit.
#[derive(Clone, Copy)]
pub struct Prepared<'a> {
    pub job: &'a Job<'a>,
    pub method: &'a Method,
    pub steps: &'a Steps,
}

impl Prepared<'_> {
    /// Clients repeat its scripts on one warm node, and nothing else happens there.
    fn is_plain(&self) -> bool {
        let Self { job, method, steps } = self;
        method.mode == Mode::Paired
            && job.repeats_scripts()
            && job.options.restore == Restore::Auto
            && job.options.nodes.is_empty()
            && job.work.background.is_empty()
            && !job.counts_in_variables()
            && steps.allow_warm_up()
            && steps.touched_tables.is_empty()
    }
}

pub fn can_follow(environment: &Environment, earlier: Prepared, next: Prepared) -> bool {
    let settings = |job, variant| environment.config(job, variant).settings;
    let is_alike = |variant| settings(earlier.job, variant) == settings(next.job, variant);
    // A reset need not undo everything. What it leaves of the same work is only a longer warm-up.
    let is_undone = !earlier.job.work.reset.is_empty() && earlier.job.does_the_same_as(next.job);
    earlier.is_plain()
        && next.is_plain()
        && environment.plan.measure.trial_duration(Mode::Paired) <= LONGEST_TRIAL
        && earlier.job.data_key == next.job.data_key
        && earlier.job.workload_index == next.job.workload_index
        && earlier.steps.prewarms == next.steps.prewarms
        && (0..environment.engines.len()).all(is_alike)
        && (earlier.steps.only_reads || is_undone)
}
