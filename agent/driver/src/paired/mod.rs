//! The paired mode: every target connected at once, and one working at a time, in short turns.

mod arrivals;
mod coordinator;
mod group;
mod measurement;
mod options;
mod schedule;
mod turn;
mod worker;

pub use measurement::{Measurement, Second};
pub use options::Options;

use crate::error::Error;
use crate::event_loop::EventLoop;
use crate::load::{Load, Target};
use crate::program::Program;
use crate::system::{Nanos, nanos};
use coordinator::Coordinator;
use group::ClientGroup;
use measurement::{Latencies, Totals};
use schedule::{Mirrored, Schedule, WarmUp};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Turns {
    /// The measured time for each target, at least. Ramps and drains come on top.
    pub each: Duration,
    /// The measured time of one turn, unless transactions are too long for it.
    pub shortest: Duration,
    /// Of the order of turns.
    pub seed: u64,
}

/// With one target, it is simply a continuous run. Connections stay open until it is dropped.
pub struct Paired {
    /// The first target's load gives the clients, threads and CPUs of all.
    load: Option<Load>,
    options: Options,
    closed: bool,
    /// Empty, or one for each thread in turn.
    own_cpus: Vec<usize>,
    /// For each thread, for each target.
    groups: Vec<Vec<Option<ClientGroup>>>,
    /// For each target, its latest mean latency (0 before any work), or why it failed.
    latencies: Vec<Result<Nanos, Error>>,
}

impl Paired {
    /// A target that fails, now or later, is closed and remembered as failed. The others go on.
    pub fn connect(load: &Load, targets: &[Target]) -> Self {
        let targets = Vec::from_iter(targets.iter().map(|target| (load.clone(), target.clone())));
        Self::connect_with(&targets, Options::default())
    }

    /// Is like [`connect`](Self::connect), but each target has its own scripts and variables.
    /// Their loads must have the same number of clients.
    pub fn connect_with(targets: &[(Load, Target)], options: Options) -> Self {
        let first = targets.first().map(|(load, _)| load.clone());
        let (clients, threads) = first.as_ref().map_or((0, 0), |load| (load.clients, load.threads));
        let threads = threads.min(clients).max(1);
        let mut groups: Vec<_> = (0..threads).map(|_| Vec::new()).collect();
        let mut connect = |(load, target): &(Load, Target)| {
            let loops = options.check().and_then(|()| match load.clients {
                0 => Err(Error::Setup("give the load at least one client".into())),
                own if own != clients => {
                    Err(Error::Setup("give every target the same number of clients".into()))
                }
                _ => EventLoop::connect(load, target, threads),
            });
            let latency = loops.as_ref().map(|_| 0).map_err(Error::clone);
            let mut new = loops.into_iter().flatten().map(|one| ClientGroup::new(one, &options));
            groups.iter_mut().for_each(|thread| thread.push(new.next()));
            latency
        };
        let latencies = targets.iter().map(&mut connect).collect();
        Self { load: first, options, closed: false, own_cpus: Vec::new(), groups, latencies }
    }

    /// From now on, gives its threads one of these CPUs each, in turn, in place of the load's.
    pub fn pin_threads(&mut self, cpus: &[usize]) {
        self.own_cpus = cpus.into();
    }

    /// Each session on that target, as its thread's CPU and the process id that its backend knows
    /// itself by. There are none until the threads are [pinned](Self::pin_threads).
    pub fn backends(&self, target: usize) -> Vec<(usize, u32)> {
        let threads = self.own_cpus.iter().cycle().zip(&self.groups);
        let sessions = threads.flat_map(|(cpu, thread)| {
            let clients = thread[target].iter().flat_map(|group| &group.event_loop.clients);
            clients.map(|client| (*cpu, client.connection.backend()))
        });
        sessions.collect()
    }

    /// Works each target for about `each`, in turns, and every client at least once. The latencies
    /// seen here size the first measured turns.
    pub fn warm_up(&mut self, each: Duration) {
        self.run_turns(&mut WarmUp { each: nanos(each) });
    }

    /// Fails with the cause, if that target has failed.
    pub fn check(&self, target: usize) -> Result<(), Error> {
        if self.closed { Err(Error::Cancelled) } else { self.latencies[target].clone().map(drop) }
    }

    /// Ends every session and waits for its backend to go, so that new ones find its slot free.
    /// No target can be measured until [`reconnect`](Self::reconnect).
    pub fn close(&mut self) {
        self.groups.iter_mut().flatten().flatten().for_each(|group| group.event_loop.close());
        self.closed = true;
    }

    /// Gives every client a new session. It keeps its variables and its place in its random
    /// stream, so a script never repeats a key. A target that has failed stays failed.
    ///
    /// # Panics
    /// If the number of targets has changed.
    pub fn reconnect(&mut self, targets: &[Target]) {
        assert_eq!(targets.len(), self.latencies.len(), "the number of targets has changed");
        self.close();
        self.closed = false;
        for (index, target) in targets.iter().enumerate() {
            if let Err(error) = self.reconnect_target(index, target) {
                self.fail(index, error);
            }
        }
    }

    fn reconnect_target(&mut self, index: usize, target: &Target) -> Result<(), Error> {
        let Some(first) = &self.groups[0][index] else { return Ok(()) };
        let program = Arc::new(Program::new(&first.event_loop.program.load, target)?);
        let mut groups = self.groups.iter_mut().filter_map(|thread| thread[index].as_mut());
        groups.try_for_each(|group| group.event_loop.reconnect(program.clone()))
    }

    fn fail(&mut self, target: usize, error: Error) {
        self.latencies[target] = Err(error);
        self.groups.iter_mut().for_each(|thread| thread[target] = None);
    }

    /// One result for each target, in their order. It may be called again and again.
    pub fn measure(&mut self, turns: &Turns) -> Vec<Result<Measurement, Error>> {
        if self.latencies.contains(&Ok(0)) {
            self.warm_up(Duration::ZERO);
        }
        self.groups.iter_mut().flatten().flatten().for_each(|group| group.latencies.clear());
        let latencies = self.latencies.iter().map(|latency| latency.clone().unwrap_or(0)).collect();
        let clients = self.load.as_ref().map_or(0, |load| load.clients);
        let totals = self.run_turns(&mut Mirrored::new(turns, clients, self.options, latencies));
        let conclude = |(target, total): (usize, Totals)| {
            let mut latencies = Latencies::default();
            for group in self.groups.iter().filter_map(|thread| thread[target].as_ref()) {
                latencies.add(&group.latencies);
            }
            Measurement::new(total, latencies)
        };
        totals.into_iter().enumerate().map(conclude).collect()
    }

    fn run_turns(&mut self, schedule: &mut dyn Schedule) -> Vec<Totals> {
        let threads = self.groups.len();
        let totals = Vec::from_iter((0..self.latencies.len()).map(|target| Totals {
            cpu: vec![0; threads],
            by_thread: vec![Default::default(); threads],
            error: self.check(target).err(),
            ..Totals::default()
        }));
        let Some(load) = self.load.as_ref().filter(|_| !self.closed) else { return totals };
        let coordinator = Coordinator::new(load, threads, schedule, totals);
        std::thread::scope(|scope| {
            let (coordinator, mut own_cpus) = (&coordinator, self.own_cpus.chunks(1).cycle());
            for (thread, groups) in self.groups.iter_mut().enumerate() {
                let cpus = own_cpus.next().unwrap_or(&load.cpus);
                let builder = std::thread::Builder::new().name(format!("client-{thread}"));
                let work = move || worker::work(coordinator, thread, cpus, groups);
                if let Err(error) = builder.spawn_scoped(scope, work) {
                    return coordinator.stop(&Error::system(error));
                }
            }
        });
        let totals = coordinator.into_totals();
        for (target, total) in totals.iter().enumerate() {
            if let Some(error) = &total.error {
                self.fail(target, error.clone());
            } else if let Some(latency) = total.counts.mean_latency() {
                self.latencies[target] = Ok(latency.max(1));
            }
        }
        totals
    }
}
