//! Untimed or singly timed work: probes, timed statements, and sessions that hold a transaction.

use crate::answer::Transaction;
use crate::error::Error;
use crate::event_loop::EventLoop;
use crate::execution::{Execution, Outline};
use crate::load::{Load, Target};
use crate::program::Program;
use crate::system::{Pinned, now, thread_cpu};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The load's clients, run on the calling thread. The first error closes them all, and every later
/// call repeats it.
pub struct Sessions {
    event_loop: Result<EventLoop, Error>,
    closed: bool,
}

impl Sessions {
    pub fn open(load: &Load, target: &Target) -> Result<Self, Error> {
        Ok(Self { event_loop: Ok(EventLoop::connect(load, target, 1)?.remove(0)), closed: false })
    }

    /// Every client runs one script, in client order. A script may end inside a transaction, which
    /// then stays open. A serialization failure or deadlock is an error here.
    pub fn run_once(&mut self) -> Result<Vec<Transaction>, Error> {
        self.for_each_client(|event_loop, index| {
            event_loop.clients[index].replies.keep_answers();
            let elapsed = transact(event_loop, index)?;
            let answers = event_loop.clients[index].replies.answers.take().unwrap_or_default();
            Ok(Transaction { elapsed, answers })
        })
    }

    /// Is like [`run_once`](Self::run_once), but passes over the rows, so that the time is the
    /// node's and not that of hashing them.
    pub fn time_once(&mut self) -> Result<Vec<Execution>, Error> {
        self.for_each_client(|event_loop, index| {
            event_loop.clients[index].replies.outline = Some(Outline::default());
            let cpu_before = thread_cpu();
            let elapsed = transact(event_loop, index)?;
            let client_cpu = Duration::from_nanos(thread_cpu() - cpu_before);
            let outline = event_loop.clients[index].replies.outline.take().unwrap_or_default();
            Ok(outline.decode(elapsed, client_cpu))
        })
    }

    /// Fails if the node has closed or terminated any of the idle connections.
    pub fn check_alive(&mut self) -> Result<(), Error> {
        self.attempt(|EventLoop { clients, program, .. }| {
            clients.iter_mut().try_for_each(|client| client.check_alive(program))
        })
    }

    /// Ends every session and waits for its backend to go. Nothing runs until
    /// [`reconnect`](Self::reconnect).
    pub fn close(&mut self) {
        self.event_loop.iter_mut().for_each(EventLoop::close);
        self.closed = true;
    }

    /// Gives every client a new session. It keeps its variables and its place in its random stream.
    pub fn reconnect(&mut self, target: &Target) -> Result<(), Error> {
        self.close();
        self.closed = false;
        self.attempt(|event_loop| {
            event_loop.reconnect(Arc::new(Program::new(&event_loop.program.load, target)?))
        })
    }

    fn for_each_client<T>(
        &mut self,
        work: impl Fn(&mut EventLoop, usize) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.attempt(|event_loop| {
            let _pinned = Pinned::to(&event_loop.program.load.cpus)?;
            (0..event_loop.clients.len()).map(|index| work(event_loop, index)).collect()
        })
    }

    fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut EventLoop) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let event_loop = self.event_loop.as_mut().map_err(|error| error.clone())?;
        if self.closed {
            return Err(Error::Setup("the sessions are closed; reconnect them first".into()));
        }
        work(event_loop).inspect_err(|error| self.event_loop = Err(error.clone()))
    }
}

fn transact(event_loop: &mut EventLoop, index: usize) -> Result<Duration, Error> {
    if event_loop.program.load.cancel.load(Relaxed) {
        return Err(Error::Cancelled);
    }
    event_loop.begin(index, now())?;
    let (_, began) = event_loop.next_finished(&AtomicBool::new(false))?;
    Ok(Duration::from_nanos(now() - began))
}
