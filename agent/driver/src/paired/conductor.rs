//! Keeps the client threads in step. The last to end a turn starts the next; the others sleep.

use super::measurement::{Counts, Ledger};
use super::schedule::Schedule;
use super::turn::{Pace, Turn};
use crate::error::Error;
use crate::load::Load;
use crate::system::{Nanos, now};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

pub struct Conductor<'a> {
    load: &'a Load,
    threads: usize,
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    schedule: &'a mut dyn Schedule,
    ledgers: Vec<Ledger>,
    block: std::vec::IntoIter<(usize, Pace)>,
    turn: Option<Arc<Turn>>,
    turns_begun: u64,
    arrived: usize,
    stopped: bool,
}

impl<'a> Conductor<'a> {
    pub fn new(
        load: &'a Load,
        threads: usize,
        schedule: &'a mut dyn Schedule,
        ledgers: Vec<Ledger>,
    ) -> Self {
        let block = Vec::new().into_iter();
        let state = State {
            schedule,
            ledgers,
            block,
            turn: None,
            turns_begun: 0,
            arrived: 0,
            stopped: false,
        };
        Self { load, threads, state: Mutex::new(state), changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until every thread has asked.
    pub fn next_turn(&self) -> Option<Arc<Turn>> {
        let mut state = self.lock();
        state.arrived += 1;
        if state.arrived == self.threads {
            if self.load.cancel.load(Relaxed) {
                state.stop(&Error::Cancelled);
            }
            state.advance(self.load.clients);
            self.changed.notify_all();
        } else {
            let seen = state.turns_begun;
            let waiting = |state: &mut State| state.turns_begun == seen && !state.stopped;
            state = self.changed.wait_while(state, waiting).unwrap_or_else(PoisonError::into_inner);
        }
        state.turn.clone().filter(|_| !state.stopped)
    }

    /// One thread's part of a turn.
    pub fn report(&self, turn: &Turn, thread: usize, cpu: Nanos, outcome: Result<Counts, Error>) {
        let ledger = &mut self.lock().ledgers[turn.target];
        ledger.cpu[thread] += cpu;
        match outcome {
            Ok(counts) => ledger.counts.add(&counts),
            Err(error) => {
                // The cause is noted first, since the other threads will now report cancellation.
                ledger.error.get_or_insert(error);
                turn.abandoned.store(true, Relaxed);
            }
        }
    }

    /// Fails every target, because a thread cannot take part.
    pub fn stop(&self, error: &Error) {
        self.lock().stop(error);
        self.changed.notify_all();
    }

    pub fn into_ledgers(self) -> Vec<Ledger> {
        std::mem::take(&mut self.lock().ledgers)
    }
}

impl State<'_> {
    fn stop(&mut self, error: &Error) {
        self.stopped = true;
        for ledger in &mut self.ledgers {
            ledger.error.get_or_insert_with(|| error.clone());
        }
    }

    fn advance(&mut self, clients: usize) {
        if let Some(turn) = self.turn.take() {
            let ledger = &mut self.ledgers[turn.target];
            ledger.windows += turn.window();
            ledger.wall += now() - turn.started;
        }
        let next = self.block.find(|(target, _)| self.ledgers[*target].error.is_none());
        let next = next.or_else(|| {
            let (targets, pace) = self.schedule.next_block(&self.ledgers);
            self.block =
                Vec::from_iter(targets.into_iter().map(|target| (target, pace))).into_iter();
            self.block.next()
        });
        self.turn = next.map(|(target, pace)| Arc::new(Turn::new(target, pace, clients, now())));
        self.arrived = 0;
        self.turns_begun += 1;
    }
}
