//! The one session in which a statement or a query runs.

use crate::experiment::instance::Instance;
use anyhow::{Context, Result};
use patchbench_driver::{Execution, Load, Sessions};

/// It follows its instance from start to start, and keeps its place in its random stream.
pub struct Session {
    load: Load,
    sessions: Option<Sessions>,
    /// The instance's start on which it is open.
    open_on: Option<usize>,
}

impl Session {
    pub fn new(load: Load) -> Self {
        Self { load, sessions: None, open_on: None }
    }

    pub fn open(&mut self, instance: &Instance) -> Result<()> {
        if self.open_on.replace(instance.starts()) != Some(instance.starts()) {
            let target = instance.node()?.target();
            match &mut self.sessions {
                Some(sessions) => sessions.reconnect(&target)?,
                None => self.sessions = Some(Sessions::open(&self.load, &target)?),
            }
        }
        Ok(())
    }

    pub fn send(&mut self) -> Result<Execution> {
        self.sessions.as_mut().context("not connected")?.time_once()?.pop().context("nothing ran")
    }

    pub fn close(&mut self) {
        self.sessions.iter_mut().for_each(Sessions::close);
        self.open_on = None;
    }
}
