//! Keeps one process's index in step with a log that other processes append to and replace.

use super::compaction::Replacement;
use super::index::{Entry, Fault, Index};
use super::log::{Location, Locked, Log, Prepared};
use super::{Compacted, Error, Expect, Range, Result, Table, Write};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use tempfile::TempDir;

/// How many rows are read from the index at a time, where all are wanted.
pub const PAGE_ROWS: usize = 1000;

pub struct IndexedLog {
    folder: PathBuf,
    current: Mutex<Current>,
    owner: IndexOwner,
}

struct Current {
    /// A reader keeps the log that its entries point into, even once that is replaced.
    log: Arc<Log>,
    /// None after a fault, until the next operation builds another.
    index: Option<Index>,
}

/// Where the index lies for as long as that disk has room.
pub enum IndexOwner {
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

type Step<T> = std::result::Result<T, Fault>;

impl IndexedLog {
    pub fn new(folder: &Path, log: Log, owner: IndexOwner) -> Result<Self> {
        let index = Index::open(&owner.index_folder(), &log).ok();
        let current = Mutex::new(Current { log: log.into(), index });
        let shared = Self { folder: folder.into(), current, owner };
        shared.read(|_, _| Ok(()))?;
        Ok(shared)
    }

    /// Runs `work` on an index that is up to date. A full disk poisons sled's handle for good, so
    /// after a fault the index moves to memory until the next start.
    pub fn with_index<T>(&self, work: impl FnOnce(&mut Index, &Arc<Log>) -> Step<T>) -> Result<T> {
        let mut current = self.current.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let outcome = (|| {
            if current.log.is_replaced() {
                self.follow_compaction(&mut current)?;
            }
            let log = current.log.clone();
            // Taken out, so that a panic in sled leaves none behind.
            let mut index = match current.index.take() {
                Some(index) => index,
                None => {
                    tracing::warn!("keeping the index in memory until the next start");
                    let _ = fs::remove_dir_all(self.owner.index_folder());
                    Index::in_memory(&log)?
                }
            };
            let outcome = refresh(&mut index, &log).and_then(|()| work(&mut index, &log));
            current.index = (!matches!(outcome, Err(Fault::Index(_)))).then_some(index);
            outcome
        })();
        outcome.map_err(|(Fault::Index(error) | Fault::Log(error))| error)
    }

    /// Every value has moved, so only the pulses carry over to the new index.
    fn follow_compaction(&self, current: &mut Current) -> Step<()> {
        current.log = Log::open(&self.folder)?.into();
        let old = current.index.take();
        let pulses = old.and_then(|index| index.scan(Table::Liveness, &Range::all()).ok());
        let index = Index::anew(&self.owner.index_folder(), &current.log)?;
        for (key, pulse) in pulses.unwrap_or_default() {
            index.set(Table::Liveness, &key, Some(pulse))?;
        }
        current.index = Some(index);
        Ok(())
    }

    /// As `with_index`, but a fault of the index does not reach the caller.
    pub fn read<T>(&self, work: impl Fn(&mut Index, &Arc<Log>) -> Step<T>) -> Result<T> {
        self.with_index(&work).or_else(|_| self.with_index(&work))
    }

    /// As `with_index`, while no other process can change or replace the log.
    fn exclusively<T>(
        &self,
        mut work: impl FnMut(&mut Index, &Arc<Log>, &Locked) -> Step<T>,
    ) -> Result<T> {
        loop {
            let done = self.with_index(|index, log| {
                let locked = log.lock()?;
                if log.is_replaced() {
                    return Ok(None);
                }
                index.catch_up(&locked)?;
                work(index, log, &locked).map(Some)
            });
            if let Some(done) = done? {
                return Ok(done);
            }
        }
    }

    /// A server of this release has raised the format, so one that runs on the first is older.
    fn require_current_format(&self, log: &Log, locked: &Locked) -> Result<()> {
        if !log.has_first_format()? {
            return Ok(());
        }
        if matches!(self.owner, IndexOwner::Command(_))
            && File::open(&self.folder)?.try_lock_shared().is_err()
        {
            let message = "a server of an earlier release is using it; upgrade that one first";
            return Err(Error::Unavailable(message.into()));
        }
        locked.raise_format()
    }

    pub fn commit(&self, writes: &[Write]) -> Result<bool> {
        let (liveness, durable): (Vec<_>, Vec<_>) =
            writes.iter().partition(|write| write.table == Table::Liveness);
        let (frame, mut appended) = (Prepared::new(durable), false);
        let outcome = self.exclusively(|index, log, locked| {
            for write in writes {
                if !is_as_expected(write, index, log)? {
                    return Ok(false);
                }
            }
            if writes.iter().any(|write| !write.table.is_in_first_format()) {
                self.require_current_format(log, locked)?;
            }
            if let Some(frame) = &frame {
                let frame = locked.append(frame)?;
                appended = true;
                index.apply(frame)?;
            }
            liveness.iter().try_for_each(|write| index.set_inline(write))?;
            Ok(true)
        });
        // What the log has is committed, whatever became of the index.
        if appended { Ok(true) } else { outcome }
    }

    /// Lets others work between pages, so a row that changes meanwhile may be seen in either state.
    pub fn each_page(
        &self,
        mut visit: impl FnMut(Table, &[(String, Location)]) -> Result<()>,
    ) -> Result<()> {
        for &table in Table::DURABLE {
            let mut range = Range { limit: PAGE_ROWS, ..Range::all() };
            while let page = self.read(|index, _| index.scan(table, &range))?
                && let Some((last, _)) = page.last()
            {
                range.after = last.clone();
                let logged = page.into_iter().filter_map(|(key, entry)| match entry {
                    Entry::Logged(location) => Some((key, location)),
                    Entry::Inline(_) => None,
                });
                visit(table, &logged.collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    pub fn compact(&self) -> Result<Compacted> {
        let mut replacement = self.exclusively(|index, log, locked| {
            self.require_current_format(log, locked)?;
            Ok(Replacement::begin(log, locked, index.end())?)
        })?;
        self.each_page(|table, rows| replacement.add(table, rows))?;
        replacement.sync()?;
        let compacted = self.exclusively(|_, _, locked| Ok(replacement.install(locked)?))?;
        drop(replacement);
        // The old file takes space until it is closed. A command is about to end anyway.
        if matches!(self.owner, IndexOwner::Server { .. }) {
            self.read(|_, _| Ok(()))?;
        }
        Ok(compacted)
    }
}

fn refresh(index: &mut Index, log: &Log) -> Step<()> {
    if index.is_behind(log)? { index.catch_up(&log.lock()?) } else { Ok(()) }
}

fn is_as_expected(write: &Write, index: &Index, log: &Log) -> Step<bool> {
    let stored = || index.get(write.table, &write.key);
    Ok(match &write.expect {
        Expect::Anything => true,
        Expect::Absent => stored()?.is_none(),
        Expect::Value(expected) => {
            stored()?.map(|entry| entry.value(log)).transpose()?.as_ref() == Some(expected)
        }
    })
}
