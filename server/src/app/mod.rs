//! All that the server can do, as plain methods that the API and the pages share.

mod access;
mod agents;
mod attempts;
mod follows;
mod leases;
mod partial;
mod push;
mod record;
mod results;
mod runs;
mod schedule;
mod unfinished;

pub use access::Identity;
pub(crate) use agents::StateCounts;
pub(crate) use attempts::AttemptRequest;
pub use runs::RunQuery;

use crate::error::{Error, Result};
use crate::rate::RateLimit;
use crate::store::{Store, Table};
use patchbench_model::{Features, Span, limits};
use std::net::IpAddr;
use std::num::NonZero;
use std::sync::Arc;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

pub struct Config {
    /// Tells this server from others on the same database, and stays the same across restarts.
    pub name: String,
    pub private: bool,
    pub admin_token: Option<String>,
    pub lease: Span,
    /// For a spec that sets none.
    pub time_limit: Span,
    pub attempts: u32,
    pub uploads_per_minute: u32,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Shared>);

struct Shared {
    store: Box<dyn Store>,
    config: Config,
    failed_logins: RateLimit<IpAddr>,
    uploads: RateLimit<String>,
    /// Claims all go for the head of the queue, so taking turns saves them from colliding.
    claiming: Mutex<()>,
    /// Bounds how many whole results are in memory at once.
    memory_slots: Semaphore,
    partial_results: partial::PartialResults,
}

impl App {
    pub(crate) fn new(store: Box<dyn Store>, config: Config) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self(Arc::new(Shared {
            store,
            failed_logins: RateLimit::per_minute(limits::FAILED_LOGINS_PER_MINUTE),
            uploads: RateLimit::per_minute(config.uploads_per_minute),
            claiming: Mutex::new(()),
            memory_slots: Semaphore::new(cores.clamp(4, 8)),
            partial_results: partial::PartialResults::default(),
            config,
        }))
    }

    /// Whether reading needs a token too.
    pub fn is_private(&self) -> bool {
        self.0.config.private
    }

    pub(crate) async fn check_health(&self) -> Result<()> {
        self.store().get(Table::Runs, "").await?;
        Ok(())
    }

    fn store(&self) -> &dyn Store {
        &*self.0.store
    }

    /// Never ask for one while holding another, which could deadlock.
    async fn memory_slot(&self) -> SemaphorePermit<'_> {
        self.0.memory_slots.acquire().await.expect("the semaphore is never closed")
    }
}

/// Runs parsing or statistics off the threads that answer heartbeats.
pub async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::Internal)?
}

/// Refuses what a later release sent or stored, since parsing it could drop a key unnoticed.
pub fn require_known(subject: &str, used: Features) -> Result<()> {
    match used.unknown() {
        unknown if unknown.is_empty() => Ok(()),
        unknown => Err(Error::Invalid(format!(
            "{subject} uses {unknown}, which this server does not know; upgrade the server"
        ))),
    }
}

/// How many items a page of a list has.
fn page_size(asked: Option<usize>) -> usize {
    asked.unwrap_or(50).clamp(1, limits::PAGE_ITEMS)
}
