//! The paired mode: every target connected at once, and one working at a time, in short turns.

mod conductor;
mod measurement;
mod schedule;
mod turn;
mod worker;

pub use measurement::Measurement;

use crate::crew::Crew;
use crate::error::Error;
use crate::load::{Load, Target};
use crate::system::{Nanos, nanos};
use conductor::Conductor;
use measurement::{Ledger, new_histogram};
use schedule::{Mirrored, Schedule, WarmUp};
use std::time::Duration;
use worker::Lane;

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
    lanes: Vec<Vec<Option<Lane>>>,
    /// For each target, its latest mean latency (0 before any work), or why it failed.
    latencies: Vec<Result<Nanos, Error>>,
}

impl Paired {
    /// A target that fails, now or later, is closed and remembered as failed. The others go on.
    pub fn connect(load: &Load, targets: &[Target]) -> Self {
        let threads = load.threads.min(load.clients).max(1);
        let mut lanes: Vec<_> = (0..threads).map(|_| Vec::new()).collect();
        let mut connect = |target| {
            let crews = match load.clients {
                0 => Err(Error::Setup("give the load at least one client".into())),
                _ => Crew::connect(load, target, threads),
            };
            let latency = crews.as_ref().map(|_| 0).map_err(Error::clone);
            let mut crews = crews.into_iter().flatten();
            lanes.iter_mut().for_each(|thread| thread.push(crews.next().map(Lane::new)));
            latency
        };
        let latencies = targets.iter().map(&mut connect).collect();
        Self { load: load.clone(), lanes, latencies }
    }

    /// Works each target for about `each`, in turns, and every client at least once. The latencies
    /// seen here size the first measured turns.
    pub fn warm_up(&mut self, each: Duration) {
        self.perform(&mut WarmUp { each: nanos(each) });
    }

    /// Fails with the cause, if that target has failed.
    pub fn check(&self, target: usize) -> Result<(), Error> {
        self.latencies[target].clone().map(drop)
    }

    /// Ends every session and waits for its backend to go, so that new ones find its slot free.
    /// No target can be measured afterwards.
    pub fn close(&mut self) {
        for mut lane in self.lanes.iter_mut().flatten().filter_map(Option::take) {
            lane.crew.close();
        }
        self.latencies.fill(Err(Error::Cancelled));
    }

    /// One result for each target, in their order. It may be called again and again.
    pub fn measure(&mut self, turns: &Turns) -> Vec<Result<Measurement, Error>> {
        if self.latencies.contains(&Ok(0)) {
            self.warm_up(Duration::ZERO);
        }
        self.lanes.iter_mut().flatten().flatten().for_each(|lane| lane.latencies.reset());
        let latencies = self.latencies.iter().map(|latency| latency.clone().unwrap_or(0)).collect();
        let ledgers = self.perform(&mut Mirrored::new(turns, self.load.clients, latencies));
        let conclude = |(target, ledger): (usize, Ledger)| {
            let mut latencies = new_histogram();
            for lane in self.lanes.iter().filter_map(|thread| thread[target].as_ref()) {
                latencies += &lane.latencies;
            }
            Measurement::new(ledger, latencies)
        };
        ledgers.into_iter().enumerate().map(conclude).collect()
    }

    fn perform(&mut self, schedule: &mut dyn Schedule) -> Vec<Ledger> {
        let threads = self.lanes.len();
        let ledgers = self.latencies.iter().map(|latency| Ledger {
            cpu: vec![0; threads],
            error: latency.clone().err(),
            ..Ledger::default()
        });
        let conductor = Conductor::new(&self.load, threads, schedule, ledgers.collect());
        std::thread::scope(|scope| {
            let (conductor, cpus) = (&conductor, &self.load.cpus);
            for (thread, lanes) in self.lanes.iter_mut().enumerate() {
                let builder = std::thread::Builder::new().name(format!("client-{thread}"));
                let work = move || worker::work(conductor, thread, cpus, lanes);
                if let Err(error) = builder.spawn_scoped(scope, work) {
                    return conductor.stop(&Error::system(error));
                }
            }
        });
        let ledgers = conductor.into_ledgers();
        for (target, ledger) in ledgers.iter().enumerate() {
            if let Some(error) = &ledger.error {
                self.latencies[target] = Err(error.clone());
                self.lanes.iter_mut().for_each(|thread| thread[target] = None);
            } else if let Some(latency) = ledger.counts.mean_latency() {
                self.latencies[target] = Ok(latency.max(1));
            }
        }
        ledgers
    }
}
