//! Ordered tables of JSON documents, changed by compare-and-swap.
//!
//! A store knows nothing of runs or queues, so every rule is written once for both stores.

mod compaction;
mod index;
mod indexed_log;
mod log;
mod postgres;
mod sled;
#[cfg(test)]
mod tests;

pub use self::postgres::PostgresStore;
pub use self::sled::SledStore;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::io;

/// The version of all that is stored and exported.
pub const FORMAT: u32 = 2;

/// In an order in which no table refers to a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Table {
    Tokens,
    Agents,
    /// What is large about a run: its plan, its pin, and its events or pushed result.
    Parts,
    Logs,
    /// One small record for each run.
    Runs,
    /// The queued runs, in the order in which they are offered.
    Waiting,
    /// The run that each busy agent and machine holds.
    Holds,
    /// The branches that are followed, and the bisections.
    Follows,
    /// The index by which runs are found. It follows from the runs.
    Terms,
    /// Who is signed in.
    Sessions,
    /// Renewals of leases, progress, and when each agent was last seen. The only table that a crash may empty.
    #[serde(rename = "pulses")]
    Liveness,
}

impl Table {
    pub const DURABLE: &[Self] = &[
        Self::Tokens,
        Self::Agents,
        Self::Parts,
        Self::Logs,
        Self::Runs,
        Self::Waiting,
        Self::Holds,
        Self::Follows,
        Self::Terms,
        Self::Sessions,
    ];

    /// An import makes the terms anew, and must not bring back a session that has ended since.
    pub fn exported() -> impl Iterator<Item = Self> {
        Self::DURABLE.iter().copied().filter(|it| !matches!(it, Self::Terms | Self::Sessions))
    }

    fn is_in_first_format(self) -> bool {
        self <= Self::Holds || self == Self::Liveness
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Tokens => "tokens",
            Self::Agents => "agents",
            Self::Parts => "parts",
            Self::Logs => "logs",
            Self::Runs => "runs",
            Self::Waiting => "waiting",
            Self::Holds => "holds",
            Self::Follows => "follows",
            Self::Terms => "terms",
            Self::Sessions => "sessions",
            Self::Liveness => "pulses",
        }
    }
}

#[async_trait::async_trait]
pub trait Store: Send + Sync {
    async fn get(&self, table: Table, key: &str) -> Result<Option<String>>;

    /// Keys with their values.
    async fn scan(&self, table: Table, range: Range) -> Result<Vec<(String, String)>>;

    /// Keys with the lengths of their values, which are not read.
    async fn sizes(&self, table: Table, range: Range) -> Result<Vec<(String, usize)>>;

    /// Makes all writes, so that they survive a power cut, or none. False if an expectation failed.
    async fn commit(&self, writes: Vec<Write>) -> Result<bool> {
        Ok(writes.is_empty() || self.commit_or_return(writes).await?.is_none())
    }

    /// As `commit`, but if an expectation failed the writes come back, for values too large to copy.
    async fn commit_or_return(&self, writes: Vec<Write>) -> Result<Option<Vec<Write>>>;

    /// Visits every row of [`Table::exported`] as of one moment, in that order.
    async fn dump(&self, visit: &mut RowHandler<'_>) -> Result<()>;

    /// Gives the space of deleted and replaced rows back to the disk. A kill at any point loses nothing.
    async fn compact(&self) -> Result<Compacted>;

    /// Whether most of its space is of no use until it is compacted.
    async fn is_wasteful(&self) -> Result<bool>;
}

/// A store's bytes on disk.
#[derive(Clone, Copy, Debug)]
pub struct Compacted {
    pub before: u64,
    pub after: u64,
}

pub type RowHandler<'a> = dyn FnMut(Table, &str, &str) -> io::Result<()> + Send + 'a;

impl dyn Store + '_ {
    pub async fn read<T: DeserializeOwned>(&self, table: Table, key: &str) -> Result<Option<T>> {
        self.get(table, key).await?.as_deref().map(decode).transpose()
    }

    pub async fn list<T: DeserializeOwned>(
        &self,
        table: Table,
        range: Range,
    ) -> Result<Vec<(String, T)>> {
        let rows = self.scan(table, range).await?;
        rows.into_iter().map(|(key, value)| Ok((key, decode(&value)?))).collect()
    }
}

/// The keys strictly between two bounds, compared as bytes.
#[derive(Clone, Debug)]
pub struct Range {
    pub after: String,
    pub before: String,
    pub descending: bool,
    pub limit: usize,
}

impl Range {
    pub fn all() -> Self {
        // Every key starts with an ASCII letter or digit.
        Self { after: String::new(), before: "~".into(), descending: false, limit: usize::MAX }
    }

    /// The keys that start with `folder/`.
    pub fn under(folder: &str) -> Self {
        Self { after: format!("{folder}/"), before: format!("{folder}0"), ..Self::all() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    pub table: Table,
    pub key: String,
    /// None deletes.
    pub value: Option<String>,
    pub expect: Expect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Value(String),
}

impl Write {
    pub fn put(table: Table, key: impl Into<String>, value: &impl Serialize) -> Self {
        Self::put_json(table, key, encode(value))
    }

    pub fn put_json(table: Table, key: impl Into<String>, json: String) -> Self {
        Self { value: Some(json), ..Self::delete(table, key) }
    }

    pub fn insert(table: Table, key: impl Into<String>, value: &impl Serialize) -> Self {
        Self::put(table, key, value).replacing(None)
    }

    pub fn delete(table: Table, key: impl Into<String>) -> Self {
        Self { table, key: key.into(), value: None, expect: Expect::Anything }
    }

    pub fn bytes(&self) -> usize {
        self.value.as_ref().map_or(0, String::len)
    }

    /// Only if the row is still as it was read.
    pub fn replacing(self, old: Option<String>) -> Self {
        Self { expect: old.map_or(Expect::Absent, Expect::Value), ..self }
    }
}

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records have only string keys")
}

pub fn decode<T: DeserializeOwned>(value: &str) -> Result<T> {
    serde_json::from_str(value).map_err(|error| Error::Damaged(error.to_string()))
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the disk is full, so nothing was stored; free some space on the server and try again")]
    Full,
    #[error(
        "this data has format {0} and this patchbench reads up to {FORMAT}; \
         it was left untouched, upgrade patchbench"
    )]
    Newer(u64),
    #[error("the stored data is damaged ({0}); restore it from an export")]
    Damaged(String),
    #[error("{0}")]
    Unavailable(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => Self::Full,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
