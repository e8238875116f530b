//! Begins a local run's result, without the old versions of a thread that no longer apply.

use super::request::Planned;
use super::terminal;
use crate::run::versions;
use crate::source;
use anyhow::Result;
use jiff::Timestamp;
use patchbench_model::{RunId, RunResult};

pub fn begin(planned: &Planned) -> Result<RunResult> {
    let Planned { spec, text, plan, origin, .. } = planned;
    let now = Timestamp::now();
    let mut result =
        RunResult::begin(RunId::new(now, rand::random()), now, text.clone(), plan.clone());
    let old = patchbench_intake::old_versions(spec, plan);
    if !old.is_empty() {
        let runner = terminal::runner(origin.clone())?;
        let pin = source::pin(runner.sources(), plan)?;
        for event in versions::stale(runner.sources(), plan, &pin, old)? {
            result.apply(event);
        }
    }
    Ok(result)
}
