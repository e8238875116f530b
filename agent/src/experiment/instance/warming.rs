//! Takes the warming steps on all of an instance's nodes.

use super::{Instance, InstancePlan};
use crate::cluster::Role;
use crate::cluster::monitor::Monitor;
use crate::experiment::steps::warm;
use anyhow::Result;
use patchbench_model::spec::Role as NodeRole;

impl Instance<'_> {
    pub(super) fn warm(&self) -> Result<()> {
        let InstancePlan { job, steps, .. } = self.plan;
        if !steps.prewarms && steps.touched_tables.is_empty() {
            return Ok(());
        }
        let monitors =
            self.nodes.iter().map(Monitor::beside_clients).collect::<Result<Vec<_>>>()?;
        if !steps.touched_tables.is_empty() {
            warm::touch(&monitors[0], &steps.touched_tables)?;
        }
        if steps.prewarms {
            let is_writable = |index: &usize| {
                *index == 0 || job.options.nodes[index - 1].role != NodeRole::Standby
            };
            let writable = || (0..monitors.len()).filter(is_writable).map(|index| &monitors[index]);
            writable().try_for_each(warm::create_prewarm)?;
            self.await_followers()?;
            monitors.iter().try_for_each(warm::prewarm)?;
            writable().try_for_each(warm::drop_prewarm)?;
        }
        drop(monitors);
        self.nodes.iter().for_each(|node| node.await_at_most(0, &[Role::Client]));
        self.await_followers()
    }
}
