//! What every step of one run needs.

use crate::cache::Cache;
use crate::fault::Fault;
use crate::host::process::Process;
use crate::launcher::{Confinement, Launcher};
use crate::scratch::Scratch;
use anyhow::Result;
use patchbench_model::Progress;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Whoever watches a run: a terminal, or the server.
pub trait Observer: Send + Sync {
    fn progress(&self, progress: Progress);
    fn log(&self, line: &str);
}

/// Once set, the run stops within a fraction of a second.
#[derive(Clone, Default)]
pub struct Cancel(pub Arc<AtomicBool>);

impl Cancel {
    /// Set by Ctrl-C, SIGTERM and SIGHUP. A second signal ends the process at once.
    pub fn on_signals() -> Result<Self> {
        use signal_hook::{consts, flag};
        let cancel = Self::default();
        // Under nohup, a hang-up must stay ignored.
        let hang_up = Some(consts::SIGHUP).filter(|signal| !Process::current().ignores(*signal));
        for signal in [consts::SIGINT, consts::SIGTERM].into_iter().chain(hang_up) {
            flag::register_conditional_default(signal, cancel.0.clone())?;
            flag::register(signal, cancel.0.clone())?;
        }
        Ok(cancel)
    }

    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails as soon as it is set.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let started = std::time::Instant::now();
        while let Some(left) = duration.checked_sub(started.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Fault::Cancelled.into()) } else { Ok(()) }
    }
}

pub struct Context {
    pub cache: Cache,
    pub launcher: Launcher,
    pub scratch: Scratch,
    /// What the plan's paths are relative to.
    pub origin: PathBuf,
    pub cancel: Cancel,
    pub observer: Arc<dyn Observer>,
}

impl Context {
    pub fn new(
        cache: Cache,
        origin: PathBuf,
        confinement: Confinement,
        cancel: Cancel,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let launcher = Launcher::new(confinement, cancel.clone())?;
        let scratch = Scratch::create(&cache, launcher.user())?;
        Ok(Self { cache, launcher, scratch, origin, cancel, observer })
    }

    pub fn step(&self, step: impl Into<String>) {
        self.observer.progress(Progress { step: step.into(), ..Progress::default() });
    }

    /// Takes a file lock, saying what it waits for and staying cancellable.
    pub fn lock(
        &self,
        file: &File,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        waiting_for: &str,
    ) -> Result<()> {
        let mut announced = false;
        loop {
            match try_lock(file) {
                Ok(()) => return Ok(()),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => self.cancel.check()?,
            }
            if !std::mem::replace(&mut announced, true) {
                self.step(format!("waiting for {waiting_for}"));
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}
