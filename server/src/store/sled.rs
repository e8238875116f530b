//! The default store: a synced log in a folder, indexed by sled.
//!
//! sled allows one process, but several can use the log in turn. So a command beside a live server builds a
//! throwaway index of its own, and everyone looks for others' appends before each operation.

use super::index::{Fault, Index};
use super::log::{FILE_NAME, Log};
use super::{Error, Expect, Range, Result, RowHandler, Store, Table, Write};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use tempfile::TempDir;

pub struct SledStore(Arc<Shared>);

struct Shared {
    log: Log,
    /// None after a fault, until the next operation builds another.
    index: Mutex<Option<Index>>,
    owner: IndexOwner,
}

/// Where the index lies for as long as that disk has room.
enum IndexOwner {
    Server { index: PathBuf, _lock: File },
    Command(TempDir),
}

impl IndexOwner {
    fn index_folder(&self) -> PathBuf {
        match self {
            Self::Server { index, .. } => index.clone(),
            Self::Command(folder) => folder.path().join("index"),
        }
    }
}

impl SledStore {
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE_NAME).exists()
    }

    /// For the folder's one server, which keeps its index there.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let log = Log::open(folder)?;
        let lock = File::open(folder)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Unavailable(
                "another server is using it; stop that one, or give both a --database-url".into(),
            ),
            TryLockError::Error(error) => error.into(),
        })?;
        Self::new(log, IndexOwner::Server { index: folder.join("index"), _lock: lock })
    }

    /// For a command, whether or not a server runs.
    pub fn open_for_command(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        Self::new(
            Log::open(folder)?,
            IndexOwner::Command(TempDir::with_prefix("patchbench-index-")?),
        )
    }

    fn new(log: Log, owner: IndexOwner) -> Result<Self> {
        let index = Mutex::new(Index::open(&owner.index_folder(), &log).ok());
        let shared = Shared { log, index, owner };
        shared.read(|_| Ok(()))?;
        Ok(Self(Arc::new(shared)))
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        let done = tokio::task::spawn_blocking(move || work(&shared)).await;
        done.map_err(|panic| Error::Unavailable(panic.to_string()))?
    }
}

type Step<T> = std::result::Result<T, Fault>;

impl Shared {
    /// Runs `work` on an index that is up to date. A full disk poisons sled's handle for good, so
    /// after a fault the index moves to memory until the next start.
    fn with_index<T>(&self, work: impl FnOnce(&mut Index) -> Step<T>) -> Result<T> {
        let mut slot = self.index.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let outcome = (|| {
            // Taken out, so that a panic in sled leaves none behind.
            let mut index = match slot.take() {
                Some(index) => index,
                None => {
                    tracing::warn!("keeping the index in memory until the next start");
                    let _ = fs::remove_dir_all(self.owner.index_folder());
                    Index::in_memory()?
                }
            };
            let outcome = self.refresh(&mut index).and_then(|()| work(&mut index));
            *slot = (!matches!(outcome, Err(Fault::Index(_)))).then_some(index);
            outcome
        })();
        outcome.map_err(|(Fault::Index(error) | Fault::Log(error))| error)
    }

    fn refresh(&self, index: &mut Index) -> Step<()> {
        if index.is_behind(&self.log)? { index.catch_up(&self.log.lock()?) } else { Ok(()) }
    }

    /// As `with_index`, but a fault of the index does not reach the caller.
    fn read<T>(&self, work: impl Fn(&mut Index) -> Step<T>) -> Result<T> {
        self.with_index(&work).or_else(|_| self.with_index(&work))
    }

    fn commit(&self, index: &mut Index, writes: &[Write], appended: &mut bool) -> Step<bool> {
        let log = self.log.lock()?;
        index.catch_up(&log)?;
        for write in writes {
            let holds = match (&write.expect, index.get(write.table, &write.key)?) {
                (Expect::Anything, _) | (Expect::Absent, None) => true,
                (Expect::Value(expected), Some(entry)) => entry.value(&self.log)? == *expected,
                _ => false,
            };
            if !holds {
                return Ok(false);
            }
        }
        let (liveness, durable): (Vec<_>, Vec<_>) =
            writes.iter().partition(|write| write.table == Table::Liveness);
        if !durable.is_empty() {
            let frame = log.append(&durable)?;
            *appended = true;
            index.apply(frame)?;
        }
        liveness.into_iter().try_for_each(|write| index.set_inline(write))?;
        Ok(true)
    }
}

#[async_trait::async_trait]
impl Store for SledStore {
    async fn get(&self, table: Table, key: &str) -> Result<Option<String>> {
        let key = key.to_owned();
        self.blocking(move |shared| {
            let entry = shared.read(|index| index.get(table, &key))?;
            entry.map(|entry| entry.value(&shared.log)).transpose()
        })
        .await
    }

    async fn scan(&self, table: Table, range: Range) -> Result<Vec<(String, String)>> {
        self.blocking(move |shared| {
            let entries = shared.read(|index| index.scan(table, &range))?;
            entries.into_iter().map(|(key, entry)| Ok((key, entry.value(&shared.log)?))).collect()
        })
        .await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<bool> {
        self.blocking(move |shared| {
            let mut appended = false;
            let outcome = shared.with_index(|index| shared.commit(index, &writes, &mut appended));
            // What the log has is committed, whatever became of the index.
            if appended { Ok(true) } else { outcome }
        })
        .await
    }

    async fn dump(&self, visit: &mut RowHandler<'_>) -> Result<()> {
        // Only a command dumps, so blocking holds up nothing. The server goes on appending.
        self.0.with_index(|index| {
            for table in Table::DURABLE {
                let mut range = Range { limit: 1000, ..Range::all() };
                while let page = index.scan(table, &range)?
                    && !page.is_empty()
                {
                    for (key, entry) in page {
                        visit(table, &key, &entry.value(&self.0.log)?).map_err(Error::from)?;
                        range.after = key;
                    }
                }
            }
            Ok(())
        })
    }
}
