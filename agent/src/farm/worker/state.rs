//! What a worker keeps on disk, so that it can go on after a restart.

use crate::os::files;
use crate::run::journal::Journal;
use crate::workspace::cache::Cache;
use anyhow::{Context, Result, ensure};
use patchbench_model::blob::sha256;
use patchbench_model::farm::Assignment;
use patchbench_model::{Event, RunResult};
use std::fs::File;
use std::path::PathBuf;

/// The number is the format of the files in it.
const FOLDER: &str = "work-1";
const ASSIGNMENT: &str = "assignment.json";
const JOURNAL: &str = "journal.json";
const NONCE: &str = "nonce";

pub struct SavedState {
    folder: PathBuf,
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
        Ok(Self { folder, _lock: lock })
    }

    /// The same until an assignment is kept, so that a claim whose answer was lost is answered again.
    pub fn nonce(&self) -> Result<String> {
        let path = self.folder.join(NONCE);
        if !path.exists() {
            files::replace(&path, format!("{:032x}", rand::random::<u128>()).as_bytes())?;
        }
        Ok(std::fs::read_to_string(path)?)
    }

    pub fn assignment(&self) -> Result<Option<Assignment>> {
        let path = self.folder.join(ASSIGNMENT);
        let read = || anyhow::Ok(serde_json::from_slice(&files::read(&path)?)?);
        path.exists()
            .then(read)
            .transpose()
            .with_context(|| format!("cannot resume; remove {} to go on", self.folder.display()))
    }

    pub fn keep(&self, assignment: &Assignment) -> Result<()> {
        if !self.folder.join(ASSIGNMENT).exists() {
            files::remove(&self.folder.join(JOURNAL))?;
        }
        files::replace(&self.folder.join(ASSIGNMENT), &serde_json::to_vec(assignment)?)?;
        files::remove(&self.folder.join(NONCE))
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
        files::remove(&self.folder.join(ASSIGNMENT))?;
        files::remove(&self.folder.join(JOURNAL))
    }
}
