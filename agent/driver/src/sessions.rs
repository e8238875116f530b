//! Untimed or singly timed work: probes, timed statements, and sessions that hold a transaction.

use crate::answer::Transaction;
use crate::error::Error;
use crate::event_loop::EventLoop;
use crate::load::{Load, Target};
use crate::system::{Pinned, now};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The load's clients, run on the calling thread. The first error closes them all, and every later
/// call repeats it.
pub struct Sessions {
    event_loop: Result<EventLoop, Error>,
}

impl Sessions {
    pub fn open(load: &Load, target: &Target) -> Result<Self, Error> {
        Ok(Self { event_loop: Ok(EventLoop::connect(load, target, 1)?.remove(0)) })
    }

    /// Every client runs one script, in client order. A script may end inside a transaction, which
    /// then stays open. A serialization failure or deadlock is an error here.
    pub fn run_once(&mut self) -> Result<Vec<Transaction>, Error> {
        self.attempt(|event_loop| {
            let _pinned = Pinned::to(&event_loop.program.load.cpus)?;
            (0..event_loop.clients.len()).map(|index| transact(event_loop, index)).collect()
        })
    }

    /// Fails if the node has closed or terminated any of the idle connections.
    pub fn check_alive(&mut self) -> Result<(), Error> {
        self.attempt(|event_loop| {
            event_loop
                .clients
                .iter_mut()
                .try_for_each(|client| client.check_alive(&event_loop.program))
        })
    }

    fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut EventLoop) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let event_loop = self.event_loop.as_mut().map_err(|error| error.clone())?;
        work(event_loop).inspect_err(|error| self.event_loop = Err(error.clone()))
    }
}

fn transact(event_loop: &mut EventLoop, index: usize) -> Result<Transaction, Error> {
    if event_loop.program.load.cancel.load(Relaxed) {
        return Err(Error::Cancelled);
    }
    event_loop.clients[index].replies.keep_answers();
    event_loop.begin(index, now())?;
    let (_, began) = event_loop.next_finished(&AtomicBool::new(false))?;
    let elapsed = Duration::from_nanos(now() - began);
    Ok(Transaction {
        elapsed,
        answers: event_loop.clients[index].replies.answers.take().unwrap_or_default(),
    })
}
