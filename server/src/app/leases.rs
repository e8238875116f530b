//! Takes runs back from agents that fell silent.

use super::App;
use super::record::{Hold, renewal_key};
use crate::error::Result;
use crate::queue::Input;
use crate::queue::watch::{HeldLease, LeaseWatch};
use crate::store::{Range, Table, Write};
use patchbench_model::RunId;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// A lease's latest renewal.
#[derive(Serialize, Deserialize)]
struct Renewal {
    mark: u64,
    server: String,
}

impl App {
    pub(super) fn renewal(&self, id: &RunId) -> Write {
        let renewal = Renewal { mark: rand::random(), server: self.0.config.name.clone() };
        Write::put(Table::Liveness, renewal_key(id), &renewal)
    }

    /// It runs until it is dropped.
    pub(crate) async fn watch_leases(self) {
        let lease = self.0.config.lease.0;
        let pause = (lease / 10).min(Duration::from_secs(1));
        let (mut watch, mut last) = (LeaseWatch::new(lease), Instant::now());
        loop {
            tokio::time::sleep(pause).await;
            let now = Instant::now();
            // A longer gap means that we were stopped or stuck, and could hear no one.
            let watched = (now - std::mem::replace(&mut last, now)).min(pause * 2);
            if self.expire_leases(&mut watch, watched).await.is_err() {
                // Heartbeats could not be stored either, so the counting starts afresh.
                watch = LeaseWatch::new(lease);
            }
        }
    }

    async fn expire_leases(&self, watch: &mut LeaseWatch, watched: Duration) -> Result<()> {
        let holds = self.store().list::<Hold>(Table::Holds, Range::under("agent")).await?;
        let renewals = self.store().list::<Renewal>(Table::Liveness, Range::under("lease")).await?;
        let renewals: HashMap<_, _> = renewals.into_iter().collect();
        let held = holds.into_iter().map(|(_, Hold { run, attempt })| {
            let renewal = renewals.get(&renewal_key(&run));
            let elsewhere = renewal.is_some_and(|renewal| renewal.server != self.0.config.name);
            HeldLease { run, attempt, mark: renewal.map_or(0, |renewal| renewal.mark), elsewhere }
        });
        for HeldLease { run, attempt, .. } in watch.observe(held.collect(), watched) {
            self.apply(&run, Input::Expire { attempt }).await?;
        }
        Ok(())
    }
}
