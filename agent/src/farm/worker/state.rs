//! What a worker keeps on disk, so that it can go on after a restart.

use crate::os::files;
use crate::run::journal::Journal;
use crate::workspace::cache::Cache;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use patchbench_model::blob::sha256;
use patchbench_model::farm::{Assignment, WithFeatures};
use patchbench_model::{Event, Features, RunId, RunResult, Status};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::path::PathBuf;

const FOLDER: &str = "work-1";
const ATTEMPT: &str = "attempt.json";
/// The first release resumes whatever has this name, whoever began it, so nothing is written here.
const FIRST_RELEASE_ATTEMPT: &str = "assignment.json";
const JOURNAL: &str = "journal.json";
const NONCE: &str = "nonce";

/// An assignment, and the circumstances in which it arrived.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    #[serde(flatten)]
    pub assignment: Assignment,
    #[serde(default)]
    pub server_features: Features,
    /// It is by this host's clock, which need not agree with the server's.
    #[serde(default = "Timestamp::now")]
    pub received: Timestamp,
    #[serde(default)]
    program: String,
}

/// All that is needed to give an attempt back. Every release writes these keys.
#[derive(Deserialize)]
pub struct AttemptId {
    pub run: RunId,
    pub attempt: u32,
}

impl AttemptId {
    /// The attempt's routes are below this one.
    pub fn route(&self) -> String {
        format!("/runs/{}/attempts/{}", self.run, self.attempt)
    }
}

pub enum Leftover {
    /// This program began it, or nothing is left to do but to deliver it.
    Resumable(Box<Kept>),
    /// Another program began it. That one may have measured in another way, and samples of two
    /// methods must not meet in one table.
    Foreign(AttemptId),
}

pub struct SavedState {
    folder: PathBuf,
    /// The checksum of the running program, since builds can differ and share a version.
    program: String,
    _lock: File,
}

impl SavedState {
    pub fn open(cache: &Cache, server: &str, name: &str) -> Result<Self> {
        let key = &sha256(format!("{server} {name}").as_bytes())[..24];
        let folder = cache.folder(&format!("{FOLDER}/{key}"))?;
        let lock = cache.lock_file(key)?;
        ensure!(
            lock.try_lock().is_ok(),
            "an agent named {name} already works for {server} from this cache; give this one another --name"
        );
        let program = sha256(&std::fs::read("/proc/self/exe").context("cannot read this program")?);
        Ok(Self { folder, program, _lock: lock })
    }

    /// The same until an assignment is kept, so that a claim whose answer was lost is answered again.
    pub fn nonce(&self) -> Result<String> {
        let path = self.folder.join(NONCE);
        if !path.exists() {
            files::replace(&path, format!("{:032x}", rand::random::<u128>()).as_bytes())?;
        }
        Ok(std::fs::read_to_string(path)?)
    }

    /// Keeps an assignment that has just arrived.
    pub fn accept(&self, assigned: WithFeatures<Assignment>) -> Result<Kept> {
        let kept = Kept {
            assignment: assigned.message,
            server_features: assigned.features,
            received: Timestamp::now(),
            program: self.program.clone(),
        };
        files::remove(&self.folder.join(JOURNAL))?;
        self.keep(&kept)?;
        Ok(kept)
    }

    pub fn keep(&self, kept: &Kept) -> Result<()> {
        files::replace(&self.folder.join(ATTEMPT), &serde_json::to_vec(kept)?)?;
        files::remove(&self.folder.join(NONCE))
    }

    /// The attempt that the agent held when it last stopped.
    pub fn leftover(&self) -> Result<Option<Leftover>> {
        let paths = [FIRST_RELEASE_ATTEMPT, ATTEMPT].map(|name| self.folder.join(name));
        let Some(path) = paths.iter().find(|path| path.exists()) else { return Ok(None) };
        let read = || {
            let json = files::read(path)?;
            anyhow::Ok(match serde_json::from_slice::<Kept>(&json) {
                Ok(kept) if kept.program == self.program || self.is_journal_finished() => {
                    Leftover::Resumable(kept.into())
                }
                _ => Leftover::Foreign(serde_json::from_slice(&json)?),
            })
        };
        read()
            .map(Some)
            .with_context(|| format!("cannot resume; remove {} to go on", self.folder.display()))
    }

    fn is_journal_finished(&self) -> bool {
        let result = self.journal_bytes().and_then(|bytes| RunResult::parse(&bytes).ok());
        result.is_some_and(|result| result.status != Status::Unfinished)
    }

    pub fn journal_bytes(&self) -> Option<Vec<u8>> {
        files::read(&self.folder.join(JOURNAL)).ok()
    }

    /// The kept assignment's journal, with the events that it has.
    pub fn journal(&self, empty: &RunResult) -> Result<(Journal, Vec<Event>)> {
        let path = self.folder.join(JOURNAL);
        if path.exists() {
            Journal::reopen(&path)
        } else {
            Ok((Journal::create(&path, empty)?, Vec::new()))
        }
    }

    pub fn clear(&self) -> Result<()> {
        [ATTEMPT, FIRST_RELEASE_ATTEMPT, JOURNAL]
            .iter()
            .try_for_each(|name| files::remove(&self.folder.join(name)))
    }
}
