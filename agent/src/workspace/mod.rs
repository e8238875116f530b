//! Where a run keeps its files, starts its children, and says what it does.

pub mod cache;
pub mod fingerprint;
pub mod lock;
mod observer;
pub mod scratch;

pub use observer::Observer;

use crate::os::cancel::Cancel;
use crate::os::capacity;
use crate::os::launcher::{Confinement, Launcher};
use anyhow::Result;
use cache::Cache;
use patchbench_model::Failure;
use scratch::Scratch;

/// What it takes to run a child: the launcher, and folders that the child may use.
pub struct Workspace {
    pub launcher: Launcher,
    pub scratch: Scratch,
}

impl Workspace {
    pub fn new(cache: &Cache, confinement: Confinement, cancel: Cancel) -> Result<Self> {
        let launcher = Launcher::new(confinement, cancel)?;
        Ok(Self { scratch: Scratch::create(&cache.folder("scratch")?, launcher.user())?, launcher })
    }

    /// Fails as the host's fault if a full disk explains `failure`.
    pub fn rule_out_full_disk(&self, failure: &Failure) -> Result<()> {
        let text = format!("{}\n{}", failure.cause, failure.log);
        capacity::rule_out_full_disk(&text, &[self.scratch.root().into()])
    }

    pub fn cancel(&self) -> &Cancel {
        self.launcher.cancel()
    }
}
