//! Untimed or singly timed work: probes, timed statements, and sessions that hold a transaction.

use crate::answer::Transaction;
use crate::crew::Crew;
use crate::error::Error;
use crate::load::{Load, Target};
use crate::system::{Pinned, now};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The load's clients, run on the calling thread. The first error closes them all, and every later
/// call repeats it.
pub struct Sessions {
    crew: Result<Crew, Error>,
}

impl Sessions {
    pub fn open(load: &Load, target: &Target) -> Result<Self, Error> {
        Ok(Self { crew: Ok(Crew::connect(load, target, 1)?.remove(0)) })
    }

    /// Every client runs one script, in client order. A script may end inside a transaction, which
    /// then stays open. A serialization failure or deadlock is an error here.
    pub fn run_once(&mut self) -> Result<Vec<Transaction>, Error> {
        self.attempt(|crew| {
            let _pinned = Pinned::to(&crew.program.load.cpus)?;
            (0..crew.clients.len()).map(|index| transact(crew, index)).collect()
        })
    }

    /// Fails if the server has closed or terminated any of the idle connections.
    pub fn check_alive(&mut self) -> Result<(), Error> {
        self.attempt(|crew| {
            crew.clients.iter_mut().try_for_each(|client| client.check_alive(&crew.program))
        })
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Crew) -> Result<T, Error>) -> Result<T, Error> {
        let crew = self.crew.as_mut().map_err(|error| error.clone())?;
        work(crew).inspect_err(|error| self.crew = Err(error.clone()))
    }
}

fn transact(crew: &mut Crew, index: usize) -> Result<Transaction, Error> {
    if crew.program.load.cancel.load(Relaxed) {
        return Err(Error::Cancelled);
    }
    crew.clients[index].replies.keep_answers();
    crew.begin(index, now())?;
    let (_, began) = crew.next_finished(&AtomicBool::new(false))?;
    let elapsed = Duration::from_nanos(now() - began);
    Ok(Transaction {
        elapsed,
        answers: crew.clients[index].replies.answers.take().unwrap_or_default(),
    })
}
