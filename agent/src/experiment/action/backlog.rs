//! A standby's or a subscriber's catching up with what was written while it was held back.

use super::once::{Executed, Execution};
use crate::experiment::instance::{Backends, Instance, InstancePlan};
use anyhow::{Context, Result};

pub struct CatchingUp;

impl Execution for CatchingUp {
    fn execute(&mut self, instance: &mut Instance) -> Result<Executed> {
        let InstancePlan { environment, job, .. } = instance.plan;
        let follower = instance.awaited_follower()?.context("`backlog` needs `wait_for`")?;
        let (primary, timeout) = (instance.primary()?, environment.plan.measure.timeout.0);
        let write = || environment.scripts.run(primary, job, job.work.timed.replayed(), timeout);
        let backlog = follower.hold_back(primary, write)?;
        instance.begin_timing(Backends::Lasting);
        let elapsed = follower.release(backlog)?;
        instance.end_timing();
        Ok(Executed::taking(elapsed))
    }
}
