//! The paired mode: every target connected at once, and one working at a time, in short turns.

mod coordinator;
mod measurement;
mod schedule;
mod turn;
mod worker;

pub use measurement::Measurement;

use crate::error::Error;
use crate::event_loop::EventLoop;
use crate::load::{Load, Target};
use crate::system::{Nanos, nanos};
use coordinator::Coordinator;
use measurement::{Totals, new_histogram};
use schedule::{Mirrored, Schedule, WarmUp};
use std::time::Duration;
use worker::ClientGroup;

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
    load: Load,
    /// For each thread, for each target.
    groups: Vec<Vec<Option<ClientGroup>>>,
    /// For each target, its latest mean latency (0 before any work), or why it failed.
    latencies: Vec<Result<Nanos, Error>>,
}

impl Paired {
    /// A target that fails, now or later, is closed and remembered as failed. The others go on.
    pub fn connect(load: &Load, targets: &[Target]) -> Self {
        let threads = load.threads.min(load.clients).max(1);
        let mut groups: Vec<_> = (0..threads).map(|_| Vec::new()).collect();
        let mut connect = |target| {
            let loops = match load.clients {
                0 => Err(Error::Setup("give the load at least one client".into())),
                _ => EventLoop::connect(load, target, threads),
            };
            let latency = loops.as_ref().map(|_| 0).map_err(Error::clone);
            let mut loops = loops.into_iter().flatten();
            groups.iter_mut().for_each(|thread| thread.push(loops.next().map(ClientGroup::new)));
            latency
        };
        let latencies = targets.iter().map(&mut connect).collect();
        Self { load: load.clone(), groups, latencies }
    }

    /// Works each target for about `each`, in turns, and every client at least once. The latencies
    /// seen here size the first measured turns.
    pub fn warm_up(&mut self, each: Duration) {
        self.run_turns(&mut WarmUp { each: nanos(each) });
    }

    /// Fails with the cause, if that target has failed.
    pub fn check(&self, target: usize) -> Result<(), Error> {
        self.latencies[target].clone().map(drop)
    }

    /// Ends every session and waits for its backend to go, so that new ones find its slot free.
    /// No target can be measured afterwards.
    pub fn close(&mut self) {
        for mut group in self.groups.iter_mut().flatten().filter_map(Option::take) {
            group.event_loop.close();
        }
        self.latencies.fill(Err(Error::Cancelled));
    }

    /// One result for each target, in their order. It may be called again and again.
    pub fn measure(&mut self, turns: &Turns) -> Vec<Result<Measurement, Error>> {
        if self.latencies.contains(&Ok(0)) {
            self.warm_up(Duration::ZERO);
        }
        self.groups.iter_mut().flatten().flatten().for_each(|group| group.latencies.reset());
        let latencies = self.latencies.iter().map(|latency| latency.clone().unwrap_or(0)).collect();
        let totals = self.run_turns(&mut Mirrored::new(turns, self.load.clients, latencies));
        let conclude = |(target, total): (usize, Totals)| {
            let mut latencies = new_histogram();
            for group in self.groups.iter().filter_map(|thread| thread[target].as_ref()) {
                latencies += &group.latencies;
            }
            Measurement::new(total, latencies)
        };
        totals.into_iter().enumerate().map(conclude).collect()
    }

    fn run_turns(&mut self, schedule: &mut dyn Schedule) -> Vec<Totals> {
        let threads = self.groups.len();
        let totals = self.latencies.iter().map(|latency| Totals {
            cpu: vec![0; threads],
            error: latency.clone().err(),
            ..Totals::default()
        });
        let coordinator = Coordinator::new(&self.load, threads, schedule, totals.collect());
        std::thread::scope(|scope| {
            let (coordinator, cpus) = (&coordinator, &self.load.cpus);
            for (thread, groups) in self.groups.iter_mut().enumerate() {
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
                self.latencies[target] = Err(error.clone());
                self.groups.iter_mut().for_each(|thread| thread[target] = None);
            } else if let Some(latency) = total.counts.mean_latency() {
                self.latencies[target] = Ok(latency.max(1));
            }
        }
        totals
    }
}
