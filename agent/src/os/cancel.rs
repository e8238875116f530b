//! Stopping a run from outside.

use super::fault::Fault;
use super::process::Process;
use anyhow::Result;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

static ON_CTRL_C: Mutex<Vec<signal_hook::SigId>> = Mutex::new(Vec::new());

/// From now on Ctrl-C does nothing to this process, since it is meant for a child on its terminal.
pub fn leave_ctrl_c_to_others() {
    for action in ON_CTRL_C.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
        signal_hook::low_level::unregister(action);
    }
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
            let actions = [
                flag::register_conditional_default(signal, cancel.0.clone())?,
                flag::register(signal, cancel.0.clone())?,
            ];
            if signal == consts::SIGINT {
                ON_CTRL_C.lock().unwrap_or_else(PoisonError::into_inner).extend(actions);
            }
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
