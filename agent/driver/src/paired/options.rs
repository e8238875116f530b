//! pgbench's other ways to run a load.

use crate::error::Error;
use std::time::Duration;

/// The default keeps connections open and runs transactions back to back.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// As pgbench's `--connect`. Connecting is part of each transaction's latency.
    pub connect: bool,
    /// As pgbench's `--rate`: transactions a second over all clients, at random times. Latency
    /// counts from the scheduled start. Warming up ignores the rate.
    pub rate: Option<f64>,
    /// As pgbench's `--latency-limit`. Slower transactions are counted as late. With a rate, those
    /// that have waited longer than this for a free client are skipped.
    pub latency_limit: Option<Duration>,
    /// With several clients and no rate, a turn is one transaction of each client, and a thread's
    /// rate counts over the time until its last one ends. That takes a sixth of the usual turn.
    /// It is right only if each thread has one CPU, which its clients' backends keep busy.
    pub batches: bool,
}

impl Options {
    /// Beyond this, arrivals would be closer than the clock can tell apart.
    const HIGHEST_RATE: f64 = 1e8;

    pub(super) fn check(&self) -> Result<(), Error> {
        match self.rate {
            Some(rate) if !(rate > 0.0 && rate <= Self::HIGHEST_RATE) => {
                Err(Error::Setup(format!(
                    "the rate is {rate}; give one above 0 and up to {} a second",
                    Self::HIGHEST_RATE
                )))
            }
            _ => Ok(()),
        }
    }
}
