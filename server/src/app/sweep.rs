//! Takes runs back from agents that fell silent.

use super::App;
use super::record::{Hold, lease_pulse};
use crate::error::Result;
use crate::queue::Input;
use crate::queue::watch::{Sighting, Watch};
use crate::store::{Range, Table, Write};
use patchbench_model::RunId;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// A lease's latest sign of life.
#[derive(Serialize, Deserialize)]
struct Pulse {
    mark: u64,
    server: String,
}

impl App {
    pub(super) fn renewal(&self, id: &RunId) -> Write {
        let pulse = Pulse { mark: rand::random(), server: self.0.config.name.clone() };
        Write::put(Table::Pulses, lease_pulse(id), &pulse)
    }

    /// Runs until dropped.
    pub(crate) async fn watch_leases(self) {
        let lease = self.0.config.lease.0;
        let pause = (lease / 10).min(Duration::from_secs(1));
        let (mut watch, mut last) = (Watch::new(lease), Instant::now());
        loop {
            tokio::time::sleep(pause).await;
            let now = Instant::now();
            // A longer gap means that we were stopped or stuck, and could hear no one.
            let watched = (now - std::mem::replace(&mut last, now)).min(pause * 2);
            if self.sweep(&mut watch, watched).await.is_err() {
                // Nor could heartbeats be stored: start counting afresh.
                watch = Watch::new(lease);
            }
        }
    }

    async fn sweep(&self, watch: &mut Watch, watched: Duration) -> Result<()> {
        let holds = self.store().list::<Hold>(Table::Holds, Range::under("agent")).await?;
        let pulses = self.store().list::<Pulse>(Table::Pulses, Range::under("lease")).await?;
        let pulses: HashMap<_, _> = pulses.into_iter().collect();
        let held = holds.into_iter().map(|(_, Hold { run, attempt })| {
            let pulse = pulses.get(&lease_pulse(&run));
            let elsewhere = pulse.is_some_and(|pulse| pulse.server != self.0.config.name);
            Sighting { run, attempt, mark: pulse.map_or(0, |pulse| pulse.mark), elsewhere }
        });
        for Sighting { run, attempt, .. } in watch.observe(held.collect(), watched) {
            self.apply(&run, Input::Expire { attempt }).await?;
        }
        Ok(())
    }
}
