//! Keeps the client threads in step. The last to end a turn starts the next; the others sleep.

use super::measurement::{Counts, Totals};
use super::schedule::Schedule;
use super::turn::{Timing, Turn};
use crate::error::Error;
use crate::load::Load;
use crate::system::{Nanos, now};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

pub struct Coordinator<'a> {
    load: &'a Load,
    threads: usize,
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    schedule: &'a mut dyn Schedule,
    totals: Vec<Totals>,
    block: std::vec::IntoIter<(usize, Timing)>,
    turn: Option<Arc<Turn>>,
    turns_begun: u64,
    arrived: usize,
    stopped: bool,
}

impl<'a> Coordinator<'a> {
    pub fn new(
        load: &'a Load,
        threads: usize,
        schedule: &'a mut dyn Schedule,
        totals: Vec<Totals>,
    ) -> Self {
        let block = Vec::new().into_iter();
        let state = State {
            schedule,
            totals,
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
        let total = &mut self.lock().totals[turn.target];
        total.cpu[thread] += cpu;
        match outcome {
            Ok(counts) => {
                total.counts.add(&counts);
                total.by_thread[thread].add(&counts);
            }
            Err(error) => {
                // The cause is noted first, since the other threads will now report cancellation.
                total.error.get_or_insert(error);
                turn.abandoned.store(true, Relaxed);
            }
        }
    }

    /// Fails every target, because a thread cannot take part.
    pub fn stop(&self, error: &Error) {
        self.lock().stop(error);
        self.changed.notify_all();
    }

    pub fn into_totals(self) -> Vec<Totals> {
        std::mem::take(&mut self.lock().totals)
    }
}

impl State<'_> {
    fn stop(&mut self, error: &Error) {
        self.stopped = true;
        for total in &mut self.totals {
            total.error.get_or_insert_with(|| error.clone());
        }
    }

    fn advance(&mut self, clients: usize) {
        if let Some(turn) = self.turn.take() {
            let total = &mut self.totals[turn.target];
            total.windows += turn.window();
            total.wall += now() - turn.started;
        }
        let next = self.block.find(|(target, _)| self.totals[*target].error.is_none());
        let next = next.or_else(|| {
            let (targets, timing) = self.schedule.next_block(&self.totals);
            self.block =
                Vec::from_iter(targets.into_iter().map(|target| (target, timing))).into_iter();
            self.block.next()
        });
        self.turn = next.map(|(target, timing)| {
            let mut turn = Turn::new(target, timing, clients, now());
            turn.measured_before = self.totals[target].windows;
            Arc::new(turn)
        });
        self.arrived = 0;
        self.turns_begun += 1;
    }
}
