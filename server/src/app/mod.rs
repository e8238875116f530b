//! All that the server can do, as plain methods that the API and the pages share.

mod access;
mod agents;
mod attempts;
mod deletion;
mod follows;
mod hindrances;
mod indexing;
mod leases;
mod partial;
mod push;
mod record;
mod repeats;
mod results;
mod runs;
mod schedule;
mod search;
mod sessions;
mod terms;
mod unfinished;
mod upkeep;

pub use access::Identity;
pub(crate) use agents::StateCounts;
pub(crate) use attempts::AttemptRequest;
pub(crate) use record::is_same_record;
pub use search::RunQuery;
pub use sessions::SESSION_LENGTH;

use crate::age::Age;
use crate::error::{Error, Result};
use crate::memory::{Budget, Room, Slots};
use crate::rate::RateLimit;
use crate::store::{Store, Table};
use patchbench_model::{Features, Span, limits};
use std::net::IpAddr;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;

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
    pub expire_after: Option<Age>,
    /// How a command names this server's store.
    pub store_flag: String,
}

impl Config {
    /// A command serves nobody and queues nothing, so none of these come into play.
    pub fn for_command() -> Self {
        Self {
            name: String::new(),
            private: true,
            admin_token: None,
            lease: Span(Duration::ZERO),
            time_limit: Span(Duration::ZERO),
            attempts: 0,
            uploads_per_minute: 0,
            expire_after: None,
            store_flag: String::new(),
        }
    }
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
    /// Bounds how many plans and small results are in memory at once.
    memory_slots: Slots,
    /// The same for agents, who must never wait for a page.
    delivery_slots: Slots,
    large_results: Budget,
    recent_reruns: repeats::RecentReruns,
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
            memory_slots: Slots::new(cores.clamp(4, 8)),
            delivery_slots: Slots::new(4),
            large_results: Budget::default(),
            recent_reruns: repeats::RecentReruns::default(),
            partial_results: partial::PartialResults::default(),
            config,
        }))
    }

    /// Whether reading needs a token too.
    pub fn is_private(&self) -> bool {
        self.0.config.private
    }

    /// Such as `--data /var/lib/patchbench`. It never holds a database's real URL.
    pub fn store_flag(&self) -> &str {
        &self.0.config.store_flag
    }

    pub(crate) async fn check_health(&self) -> Result<()> {
        self.store().get(Table::Runs, "").await?;
        Ok(())
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.0.store
    }

    /// Never ask for one while holding another, which could deadlock.
    async fn memory_slot(&self) -> Room {
        self.0.memory_slots.take().await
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
