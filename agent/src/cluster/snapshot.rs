//! Puts a folder back as it was, writing only the blocks that changed.

use crate::os::files;
use crate::os::removal::WorkFolder;
use crate::os::user::User;
use crate::workspace::cache::Entry;
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, HashSet};
use std::fs::{File, Metadata};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const BLOCK: usize = 64 << 10;

pub struct Snapshot {
    copy: PathBuf,
    entries: BTreeMap<PathBuf, State>,
    owner: Owner,
}

/// The copy lasts as long as this does.
enum Owner {
    Scratch(WorkFolder),
    Cache { _entry: Entry },
}

#[derive(Debug, thiserror::Error)]
#[error("{} has changed, and no copy of it was saved", .0.display())]
pub struct NotSaved(PathBuf);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Folder,
    File { length: u64, modified: SystemTime },
    Other,
}

impl State {
    fn of(metadata: &Metadata) -> Result<Self> {
        Ok(match metadata.file_type() {
            kind if kind.is_dir() => Self::Folder,
            kind if kind.is_file() => {
                Self::File { length: metadata.len(), modified: metadata.modified()? }
            }
            _ => Self::Other,
        })
    }
}

impl Snapshot {
    pub fn take(folder: &Path, store: &Path) -> Result<Self> {
        Self::take_except(folder, store, |_| false)
    }

    /// Saves no copy of the files whose relative names `is_left_out` picks.
    pub fn take_except(
        folder: &Path,
        store: &Path,
        is_left_out: fn(&Path) -> bool,
    ) -> Result<Self> {
        let copy = WorkFolder::from(tempfile::tempdir_in(store)?);
        backdate(folder)?;
        files::copy_tree(folder, copy.path(), None, |entry| {
            !(entry.file_type().is_file()
                && entry.path().strip_prefix(folder).is_ok_and(is_left_out))
        })?;
        Ok(Self { copy: copy.path().into(), entries: states(folder)?, owner: Owner::Scratch(copy) })
    }

    /// Takes a cache entry, which was backdated, as the saved copy.
    pub fn of_entry(entry: Entry) -> Result<Self> {
        Ok(Self {
            copy: entry.path.clone(),
            entries: states(&entry.path)?,
            owner: Owner::Cache { _entry: entry },
        })
    }

    /// Its copy then goes with the folder that it was stored in.
    pub fn leave_files(&mut self) {
        if let Owner::Scratch(copy) = &mut self.owner {
            copy.leave();
        }
    }

    fn saved(&self, name: &Path) -> Result<PathBuf> {
        let path = self.copy.join(name);
        ensure!(path.symlink_metadata().is_ok(), NotSaved(name.into()));
        Ok(path)
    }

    /// Nothing may be running in `folder`.
    pub fn restore(&self, folder: &Path, owner: Option<User>) -> Result<()> {
        let mut present = HashSet::new();
        let mut surplus = Vec::new();
        for entry in files::walk(folder, |_| true) {
            let (name, entry) = entry?;
            match (self.entries.get(&name), State::of(&entry.metadata()?)?) {
                (Some(before), now) if *before == now => {}
                (Some(State::File { length, modified }), State::File { .. }) => {
                    repair(&self.saved(&name)?, entry.path(), *length, *modified)?
                }
                _ => {
                    surplus.push(entry.into_path());
                    continue;
                }
            }
            present.insert(name);
        }
        surplus.iter().try_for_each(|path| files::remove(path))?;
        for (name, state) in self.entries.iter().filter(|(name, _)| !present.contains(*name)) {
            let (saved, live) = (self.saved(name)?, files::inside(folder, name)?);
            match state {
                State::Folder => files::create_dir(&live, owner)?,
                State::File { .. } => files::copy(&saved, &live, owner)?,
                State::Other => std::os::unix::fs::symlink(std::fs::read_link(saved)?, live)?,
            }
        }
        Ok(())
    }
}

/// File times are coarse: only one well in the past is sure to change with the next write.
pub fn backdate(folder: &Path) -> Result<()> {
    for entry in files::walk(folder, |_| true) {
        let (_, entry) = entry?;
        if entry.file_type().is_file() {
            let past = SystemTime::now() - std::time::Duration::from_secs(60);
            files::open(entry.path())?.set_modified(past)?;
        }
    }
    Ok(())
}

fn states(folder: &Path) -> Result<BTreeMap<PathBuf, State>> {
    let entries = files::walk(folder, |_| true);
    entries
        .map(|entry| entry.and_then(|(name, it)| Ok((name, State::of(&it.metadata()?)?))))
        .collect()
}

fn repair(saved: &Path, live: &Path, length: u64, modified: SystemTime) -> Result<()> {
    /// More dirty pages than this would be written out during the trial, and disturb it.
    const FLUSH_ABOVE: usize = 1 << 20;
    let (saved, live) = (files::open(saved)?, File::options().read(true).write(true).open(live)?);
    live.set_len(length)?;
    let (mut wanted, mut found, mut written) = (vec![0; BLOCK], vec![0; BLOCK], 0);
    for offset in (0..length).step_by(BLOCK) {
        let size = BLOCK.min((length - offset) as usize);
        saved.read_exact_at(&mut wanted[..size], offset)?;
        live.read_exact_at(&mut found[..size], offset)?;
        if wanted[..size] != found[..size] {
            live.write_all_at(&wanted[..size], offset)?;
            written += size;
        }
    }
    if written > FLUSH_ABOVE {
        live.sync_data()?;
    }
    Ok(live.set_modified(modified)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;
    use std::fs;

    fn contents(folder: &Path) -> Vec<(PathBuf, Option<Vec<u8>>)> {
        files::walk(folder, |_| true)
            .map(Result::unwrap)
            .map(|(name, entry)| (name, fs::read(entry.path()).ok()))
            .collect()
    }

    #[test]
    fn undoes_any_sequence_of_changes() {
        let (live, store, outside) = (
            tempfile::tempdir().unwrap(),
            tempfile::tempdir().unwrap(),
            tempfile::tempdir().unwrap(),
        );
        let mut random = crate::os::seed::Seed(1).random();
        for name in ["a/0", "a/1", "b/0", "b/1"] {
            files::write(live.path(), name, &vec![7; 100_000], None).unwrap();
        }
        let original = contents(live.path());
        let snapshot = Snapshot::take(live.path(), store.path()).unwrap();
        for _ in 0..60 {
            let folder = live.path().join(["a", "b", "c"][random.random_range(0..3)]);
            let file = folder.join(random.random_range(0..3).to_string());
            fs::create_dir_all(&folder).unwrap();
            match random.random_range(0..4) {
                0 => fs::write(file, vec![1; random.random_range(0..200_000)]).unwrap(),
                1 => File::options()
                    .write(true)
                    .create(true)
                    .truncate(false)
                    .open(file)
                    .unwrap()
                    .write_all_at(b"x", 70_000)
                    .unwrap(),
                2 => files::remove(&folder).unwrap(),
                _ => {
                    files::remove(&folder).unwrap();
                    std::os::unix::fs::symlink(outside.path(), &folder).unwrap();
                }
            }
            snapshot.restore(live.path(), None).unwrap();
            assert!(contents(live.path()) == original);
            assert!(contents(outside.path()).is_empty());
        }
    }
}
