//! A sled database that says where in the log each value lies. It can always be made again.

use super::log::{Frame, Location, Locked, Log, Position};
use super::{Error, Range, Table, Write, encode};
use serde::{Deserialize, Serialize};
use std::ops::Bound::Excluded;
use std::path::Path;

/// sled's default is 1 GiB, and its use of memory is several times what it counts.
const CACHE_BYTES: u64 = 8 << 20;
const STAMP_KEY: &str = "stamp";

pub struct Index {
    tree: sled::Db,
    stamp: Stamp,
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    /// sled does not sync all that it writes, so nothing of it is trusted across a boot.
    boot: Option<String>,
    /// Of the log.
    inode: u64,
    position: Position,
}

#[derive(Serialize, Deserialize)]
pub enum Entry {
    #[serde(rename = "at")]
    Logged(Location),
    /// A pulse, which the log never sees.
    #[serde(rename = "is")]
    Inline(String),
}

pub enum Fault {
    /// Cured by building another index.
    Index(Error),
    Log(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Log(error)
    }
}

impl From<sled::Error> for Fault {
    fn from(error: sled::Error) -> Self {
        Self::Index(match error {
            sled::Error::Io(error) => error.into(),
            other => Error::Unavailable(other.to_string()),
        })
    }
}

type Result<T> = std::result::Result<T, Fault>;

impl Index {
    /// Continues the index in `folder` if it belongs to this log and boot, or else starts it anew.
    pub fn open(folder: &Path, log: &Log) -> Result<Self> {
        let config = || sled::Config::new().path(folder);
        let earlier = || {
            let tree = Self::empty(config(), log).ok()?.tree;
            let stamp: Stamp = serde_json::from_slice(&tree.get(STAMP_KEY).ok()??).ok()?;
            let same_boot = stamp.boot.is_some() && stamp.boot == boot_id();
            let same_log = stamp.inode == log.inode && log.contains(stamp.position).ok()?;
            (same_boot && same_log).then_some(Self { tree, stamp })
        };
        // sled panics at some kinds of damage.
        if let Ok(Some(index)) = std::panic::catch_unwind(earlier) {
            return Ok(index);
        }
        Self::anew(folder, log)
    }

    pub fn anew(folder: &Path, log: &Log) -> Result<Self> {
        let _ = std::fs::remove_dir_all(folder);
        Self::empty(sled::Config::new().path(folder), log)
    }

    /// In shared memory, for when no disk has room.
    pub fn in_memory(log: &Log) -> Result<Self> {
        Self::empty(sled::Config::new().temporary(true), log)
    }

    fn empty(config: sled::Config, log: &Log) -> Result<Self> {
        let stamp = Stamp { boot: boot_id(), inode: log.inode, position: Log::beginning() };
        Ok(Self { tree: config.cache_capacity(CACHE_BYTES).open()?, stamp })
    }

    /// How much of the log it covers.
    pub fn end(&self) -> u64 {
        self.stamp.position.end
    }

    pub fn is_behind(&self, log: &Log) -> Result<bool> {
        Ok(log.length()? != self.stamp.position.end)
    }

    pub fn catch_up(&mut self, log: &Locked) -> Result<()> {
        log.replay(self.stamp.position, |frame| self.apply(frame))
    }

    /// The stamp goes last: sled recovers a prefix of its writes, and replaying twice is harmless.
    pub fn apply(&mut self, frame: Frame) -> Result<()> {
        for (table, key, location) in frame.entries {
            self.set(table, &key, location.map(Entry::Logged))?;
        }
        self.stamp.position = frame.position;
        self.tree.insert(STAMP_KEY, encode(&self.stamp).as_bytes())?;
        Ok(())
    }

    pub fn set_inline(&self, write: &Write) -> Result<()> {
        self.set(write.table, &write.key, write.value.clone().map(Entry::Inline))
    }

    pub fn set(&self, table: Table, key: &str, entry: Option<Entry>) -> Result<()> {
        match entry {
            Some(entry) => self.tree.insert(full_key(table, key), encode(&entry).as_bytes())?,
            None => self.tree.remove(full_key(table, key))?,
        };
        Ok(())
    }

    pub fn get(&self, table: Table, key: &str) -> Result<Option<Entry>> {
        self.tree.get(full_key(table, key))?.as_deref().map(Entry::decode).transpose()
    }

    pub fn scan(&self, table: Table, range: &Range) -> Result<Vec<(String, Entry)>> {
        if range.after >= range.before {
            return Ok(Vec::new());
        }
        let [after, before] = [&range.after, &range.before].map(|it| Excluded(full_key(table, it)));
        let mut rows = self.tree.range((after, before));
        std::iter::from_fn(|| if range.descending { rows.next_back() } else { rows.next() })
            .take(range.limit)
            .map(|row| {
                let (key, entry) = row?;
                let key = String::from_utf8_lossy(&key[table.name().len() + 1..]);
                Ok((key.into_owned(), Entry::decode(&entry)?))
            })
            .collect()
    }
}

impl Entry {
    fn decode(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|it| Fault::Index(Error::Damaged(it.to_string())))
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Logged(location) => location.bytes(),
            Self::Inline(value) => value.len(),
        }
    }

    pub fn value(self, log: &Log) -> super::Result<String> {
        match self {
            Self::Logged(location) => log.value(location),
            Self::Inline(value) => Ok(value),
        }
    }
}

fn full_key(table: Table, key: &str) -> String {
    format!("{}:{key}", table.name())
}

fn boot_id() -> Option<String> {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}
