//! The default store: a synced log in a folder, indexed by sled.
//!
//! sled allows one process, but several can use the log in turn. So a command beside a live server builds a
//! throwaway index of its own, and everyone looks for others' appends before each operation.

use super::compaction::{self, Replacement};
use super::indexed_log::{IndexOwner, IndexedLog, PAGE_ROWS};
use super::log::{FILE_NAME, Log};
use super::{Compacted, Error, Range, Result, RowHandler, Store, Table, Write};
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use tempfile::TempDir;

pub struct SledStore(Arc<IndexedLog>);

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
        {
            let locked = log.lock()?;
            if log.has_first_format()? {
                locked.raise_format()?;
            }
            Replacement::remove_abandoned(&log, &locked);
        }
        Self::new(folder, log, IndexOwner::Server { index: folder.join("index"), _lock: lock })
    }

    /// For a command, whether or not a server runs.
    pub fn open_for_command(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        Self::new(
            folder,
            Log::open(folder)?,
            IndexOwner::Command(TempDir::with_prefix("patchbench-index-")?),
        )
    }

    fn new(folder: &Path, log: Log, owner: IndexOwner) -> Result<Self> {
        Ok(Self(IndexedLog::new(folder, log, owner)?.into()))
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&IndexedLog) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        let done = tokio::task::spawn_blocking(move || work(&shared)).await;
        done.map_err(|panic| Error::Unavailable(panic.to_string()))?
    }
}

#[async_trait::async_trait]
impl Store for SledStore {
    async fn get(&self, table: Table, key: &str) -> Result<Option<String>> {
        let key = key.to_owned();
        self.blocking(move |shared| {
            let (entry, log) =
                shared.read(|index, log| Ok((index.get(table, &key)?, log.clone())))?;
            entry.map(|entry| entry.value(&log)).transpose()
        })
        .await
    }

    async fn scan(&self, table: Table, range: Range) -> Result<Vec<(String, String)>> {
        self.blocking(move |shared| {
            let (entries, log) =
                shared.read(|index, log| Ok((index.scan(table, &range)?, log.clone())))?;
            entries.into_iter().map(|(key, entry)| Ok((key, entry.value(&log)?))).collect()
        })
        .await
    }

    async fn sizes(&self, table: Table, range: Range) -> Result<Vec<(String, usize)>> {
        self.blocking(move |shared| {
            let entries = shared.read(|index, _| index.scan(table, &range))?;
            Ok(entries.into_iter().map(|(key, entry)| (key, entry.bytes())).collect())
        })
        .await
    }

    async fn commit_or_return(&self, writes: Vec<Write>) -> Result<Option<Vec<Write>>> {
        self.blocking(move |shared| Ok((!shared.commit(&writes)?).then_some(writes))).await
    }

    async fn dump(&self, visit: &mut RowHandler<'_>) -> Result<()> {
        // Only a command dumps, so blocking holds up nothing. The server goes on appending.
        self.0.with_index(|index, log| {
            for table in Table::exported() {
                let mut range = Range { limit: PAGE_ROWS, ..Range::all() };
                while let page = index.scan(table, &range)?
                    && !page.is_empty()
                {
                    for (key, entry) in page {
                        visit(table, &key, &entry.value(log)?).map_err(Error::from)?;
                        range.after = key;
                    }
                }
            }
            Ok(())
        })
    }

    async fn compact(&self) -> Result<Compacted> {
        self.blocking(IndexedLog::compact).await
    }

    async fn is_wasteful(&self) -> Result<bool> {
        self.blocking(|shared| {
            let mut needed = 0;
            shared.each_page(|_, rows| {
                needed += compaction::bytes_for(rows);
                Ok(())
            })?;
            Ok(compaction::is_worthwhile(shared.read(|index, _| Ok(index.end()))?, needed))
        })
        .await
    }
}
