//! Puts a folder back as it was, writing only the blocks that changed.

use crate::os::files;
use crate::os::user::User;
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};
use std::fs::{File, Metadata};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use tempfile::TempDir;

const BLOCK: usize = 64 << 10;

pub struct Snapshot {
    copy: TempDir,
    entries: BTreeMap<PathBuf, State>,
}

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
        let copy = tempfile::tempdir_in(store)?;
        let mut entries = BTreeMap::new();
        for entry in files::walk(folder, |_| true) {
            let (name, entry) = entry?;
            if entry.file_type().is_file() {
                // File times are coarse: only one well in the past is sure to change with the next write.
                files::open(entry.path())?
                    .set_modified(SystemTime::now() - std::time::Duration::from_secs(60))?;
            }
            entries.insert(name, State::of(&entry.metadata()?)?);
        }
        files::copy_tree(folder, copy.path(), None, |_| true)?;
        Ok(Self { copy, entries })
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
                    repair(&self.copy.path().join(&name), entry.path(), *length, *modified)?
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
            let (saved, live) = (self.copy.path().join(name), files::inside(folder, name)?);
            match state {
                State::Folder => files::create_dir(&live, owner)?,
                State::File { .. } => files::copy(&saved, &live, owner)?,
                State::Other => std::os::unix::fs::symlink(std::fs::read_link(saved)?, live)?,
            }
        }
        Ok(())
    }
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
