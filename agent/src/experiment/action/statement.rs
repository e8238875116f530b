//! A statement that one client runs once after each reset, timed in milliseconds.

use super::once::{Executed, Execution};
use super::session::Session;
use crate::experiment::instance::{Backends, Instance};
use anyhow::Result;
use patchbench_driver::Load;

pub struct Statement(Session);

impl Statement {
    pub fn new(load: Load) -> Self {
        Self(Session::new(load))
    }
}

impl Execution for Statement {
    fn execute(&mut self, instance: &mut Instance) -> Result<Executed> {
        self.0.open(instance)?;
        let follower = instance.awaited_follower()?;
        instance.begin_timing(Backends::Lasting);
        let sent = self.0.send()?;
        let mut elapsed = sent.elapsed;
        if let Some(follower) = follower {
            elapsed += follower.catch_up()?;
            instance.end_timing();
        }
        Ok(Executed { client_cpu: sent.client_cpu, ..Executed::taking(elapsed) })
    }

    fn close(&mut self) {
        self.0.close();
    }
}
