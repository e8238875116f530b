//! Removing trees quickly.
//!
//! A disk that discards freed blocks takes milliseconds for each file, but does many at once. One at
//! a time, removing a short run's data took three times as long as all the rest of it.

use super::{files, parallel};
use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags, open, openat2, unlinkat};
use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use walkdir::DirEntry;

const MOST_THREADS: usize = 16;
const LEAST_FILES_A_THREAD: usize = 8;

/// It follows no symbolic link, even if a child is still changing the tree.
pub fn remove_tree(root: &Path) -> io::Result<()> {
    let folder = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let top = open(root, folder, Mode::empty())?;
    let remove = |(name, entry): &(PathBuf, DirEntry)| {
        let parent = Path::new(".").join(name.parent()?);
        let parent =
            openat2(&top, parent, folder, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
        let kind = if entry.file_type().is_dir() { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        unlinkat(parent, entry.file_name(), kind).ok()
    };
    let mut entries = Vec::from_iter(files::walk(root, |_| true).flatten());
    if entries.len() > LEAST_FILES_A_THREAD {
        entries.sort_by_key(|(_, entry)| Reverse(entry.depth()));
        for level in entries.chunk_by(|one, next| one.1.depth() == next.1.depth()) {
            let shares = level.chunks(level.len().div_ceil(MOST_THREADS).max(LEAST_FILES_A_THREAD));
            parallel::each(shares, |share| share.iter().filter_map(remove).count());
        }
    }
    // This takes what is left, and says why if it cannot.
    std::fs::remove_dir_all(root)
}

/// A temporary folder that goes by [`remove_tree`] when it is dropped.
pub struct WorkFolder {
    path: PathBuf,
    is_left: bool,
}

impl WorkFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// It then goes with the folder that holds it.
    pub fn leave(&mut self) {
        self.is_left = true;
    }
}

impl From<TempDir> for WorkFolder {
    fn from(folder: TempDir) -> Self {
        Self { path: folder.keep(), is_left: false }
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        if !self.is_left {
            let _ = remove_tree(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_goes_whole_and_what_its_links_lead_to_stays() {
        let (tree, outside) =
            (WorkFolder::from(tempfile::tempdir().unwrap()), tempfile::tempdir().unwrap());
        let kept = files::write(outside.path(), "kept", b"", None).unwrap();
        for number in 0..100 {
            files::write(
                tree.path(),
                &format!("{}/{}/{number}", number % 2, number % 5),
                b"x",
                None,
            )
            .unwrap();
        }
        std::os::unix::fs::symlink(outside.path(), tree.path().join("0/link")).unwrap();
        std::os::unix::net::UnixListener::bind(tree.path().join("1/socket")).unwrap();
        let root = tree.path().to_owned();
        drop(tree);
        assert!(!root.exists() && kept.exists());
    }
}
