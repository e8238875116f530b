//! Sources and builds that outlive a run. An entry is whole or absent, and never changes.

use super::Observer;
use super::fingerprint::Fingerprint;
use super::lock::Locks;
use super::scratch::Scratch;
use crate::os::files;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::os::unix::fs::lchown;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Clone, Copy)]
pub enum Section {
    Sources,
    Builds,
    Data,
}

impl Section {
    pub const ALL: [Self; 3] = [Self::Sources, Self::Builds, Self::Data];

    /// The number is the format of its entries; another format gets another folder.
    fn folder(self) -> &'static str {
        match self {
            Self::Sources => "sources-1",
            Self::Builds => "builds-1",
            Self::Data => "data-1",
        }
    }
}

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
}

/// No agent evicts it while this lives.
pub struct Entry {
    pub path: PathBuf,
    _in_use: File,
}

impl Cache {
    pub fn from_env() -> Result<Self> {
        let variable =
            |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let root = variable("PATCHBENCH_CACHE")
            .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("patchbench")))
            .or_else(|| Some(std::env::home_dir()?.join(".cache/patchbench")))
            .context("there is no home directory for the cache; set PATCHBENCH_CACHE")?;
        fs::create_dir_all(&root).with_context(|| {
            format!(
                "cannot create the cache {}; set PATCHBENCH_CACHE to a folder that you can write",
                root.display()
            )
        })?;
        Ok(Self { root: root.canonicalize()? })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A folder for plain files, such as `results`.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    pub fn has(&self, section: Section, key: &str) -> bool {
        self.root.join(section.folder()).join(key).is_dir()
    }

    pub fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.folder("locks")?.join(name);
        File::options()
            .create(true)
            .append(true)
            .open(&path)
            .with_context(|| format!("cannot open {}", path.display()))
    }

    /// Returns the entry, first calling `make` on an empty work folder if no agent has made it yet.
    pub fn obtain(
        &self,
        locks: Locks,
        scratch: &Scratch,
        section: Section,
        key: &str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Entry> {
        let path = self.folder(section.folder())?.join(key);
        let in_use = self.mark_in_use(locks, key)?;
        let fingerprint = self.fingerprint(&path)?;
        if !fingerprint.matches(&path) {
            let making = self.lock_file(&format!("{key}.make"))?;
            let _making =
                locks.exclusive(making, "another agent that prepares the same source or build")?;
            self.remove_if_damaged(&path, locks.observer)?;
            if !path.is_dir() {
                let work = scratch.work_folder()?;
                make(work.path())?;
                publish(work.path(), &path, &fingerprint)?;
            }
        }
        Ok(Entry { path, _in_use: in_use })
    }

    /// The key and folder of each entry. Another agent may evict any of them at any time.
    pub fn entries(&self, section: Section) -> Result<Vec<(String, PathBuf)>> {
        let entries = fs::read_dir(self.folder(section.folder())?)?.flatten();
        let entries = entries.map(|it| (it.file_name().to_string_lossy().into_owned(), it.path()));
        Ok(entries.filter(|(_, path)| path.extension().is_none()).collect())
    }

    /// Returns the entry if it is there and undamaged.
    pub fn existing(&self, locks: Locks, section: Section, key: &str) -> Result<Option<Entry>> {
        let path = self.folder(section.folder())?.join(key);
        let in_use = self.mark_in_use(locks, key)?;
        Ok(self.fingerprint(&path)?.matches(&path).then_some(Entry { path, _in_use: in_use }))
    }

    fn mark_in_use(&self, locks: Locks, key: &str) -> Result<File> {
        let in_use = self.lock_file(&format!("{key}.use"))?;
        let in_use = locks.shared(in_use, "another agent to trim the cache")?;
        in_use.set_modified(SystemTime::now())?;
        Ok(in_use)
    }

    /// `path` is a file or folder in one of the cache's folders.
    pub fn fingerprint(&self, path: &Path) -> Result<Fingerprint> {
        let name = path.strip_prefix(&self.root)?.to_string_lossy().replace('/', "-");
        Ok(Fingerprint(self.folder("fingerprints")?.join(name)))
    }

    /// The caller holds the lock under which `path` is made.
    pub fn remove_if_damaged(&self, path: &Path, observer: &dyn Observer) -> Result<()> {
        if path.exists() && !self.fingerprint(path)?.matches(path) {
            observer.log(&format!("{} is damaged, and will be made again", path.display()));
            files::remove(path)?;
        }
        Ok(())
    }

    /// Evicts the entries that were unused longest until the cache is within `limit` bytes, if it can be.
    pub fn trim(&self, limit: u64) -> Result<()> {
        let mut entries = Vec::new();
        for section in Section::ALL {
            for entry in fs::read_dir(self.folder(section.folder())?)? {
                let path = entry?.path();
                let in_use = self.lock_file(&format!(
                    "{}.use",
                    path.file_stem().unwrap_or_default().display()
                ))?;
                entries.push((in_use.metadata()?.modified()?, path, in_use));
            }
        }
        entries.sort_by_key(|(used, ..)| *used);
        let mut size = files::tree_size(&self.root);
        for download in fs::read_dir(self.folder("downloads")?)? {
            // One that is an hour old has been unpacked.
            let (path, metadata) =
                download.and_then(|download| Ok((download.path(), download.metadata()?)))?;
            if size > limit && metadata.modified()?.elapsed().is_ok_and(|age| age.as_secs() > 3600)
            {
                files::remove(&path)?;
                size = size.saturating_sub(metadata.len());
            }
        }
        for (_, path, in_use) in entries {
            if size > limit && in_use.try_lock().is_ok() && path.exists() {
                size = size.saturating_sub(files::tree_size(&path));
                // Renamed first, so that a kill cannot leave half an entry under a valid name.
                let doomed = path.with_extension(PARTIAL);
                if doomed != path {
                    files::remove(&doomed)?;
                    fs::rename(&path, &doomed)?;
                }
                files::remove(&doomed)?;
            }
        }
        Ok(())
    }
}

const PARTIAL: &str = "partial";

fn publish(work: &Path, path: &Path, fingerprint: &Fingerprint) -> Result<()> {
    let partial = path.with_extension(PARTIAL);
    files::remove(&partial)?;
    if fs::rename(work, &partial).is_err() {
        files::copy_tree(work, &partial, None, |_| true)?;
    } else if rustix::process::geteuid().is_root() {
        // Out of reach of later children.
        for entry in walkdir::WalkDir::new(&partial) {
            lchown(entry?.path(), Some(0), Some(0))?;
        }
    }
    fingerprint.record(&partial)?;
    files::settle(&partial)?;
    Ok(fs::rename(partial, path)?)
}
