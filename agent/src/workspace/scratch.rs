//! A run's own folders, removed when it ends or, after a kill, by the next run.

use crate::os::files;
use crate::os::removal::WorkFolder;
use crate::os::user::User;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

const PREFIX: &str = "patchbench-run-";

pub struct Scratch {
    root: Claimed,
    /// Apart from the rest, since a socket's path may have only about 100 bytes.
    sockets: Claimed,
    user: Option<User>,
}

struct Claimed {
    path: PathBuf,
    _lock: File,
}

impl Drop for Claimed {
    fn drop(&mut self) {
        let _ = files::remove(&self.path);
    }
}

impl Scratch {
    /// `preferred` is where to work if children can get there.
    pub fn create(preferred: &Path, user: Option<User>) -> Result<Self> {
        let parent = Self::parent(preferred, user)?;
        let root = claim(&parent, user).with_context(|| {
            format!(
                "cannot work in {}; set PATCHBENCH_SCRATCH to a folder that you can write",
                parent.display()
            )
        })?;
        Ok(Self { root, sockets: claim(Path::new("/tmp"), user)?, user })
    }

    /// Children must be able to get there, and make must cope with the path.
    fn parent(preferred: &Path, user: Option<User>) -> Result<PathBuf> {
        let usable = |path: &Path| {
            let is_plain = |text: &str| {
                text.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it))
            };
            let is_open = |folder: &Path| {
                fs::metadata(folder).is_ok_and(|metadata| metadata.mode() & 0o001 != 0)
            };
            path.to_str().is_some_and(is_plain) && (user.is_none() || path.ancestors().all(is_open))
        };
        if let Some(chosen) = std::env::var_os("PATCHBENCH_SCRATCH") {
            fs::create_dir_all(&chosen)?;
            let chosen = fs::canonicalize(chosen)?;
            anyhow::ensure!(
                usable(&chosen),
                "PATCHBENCH_SCRATCH must be open to all users, with only letters, digits and ._- in its path"
            );
            return Ok(chosen);
        }
        Ok(if usable(preferred) { preferred } else { Path::new("/var/tmp") }.into())
    }

    pub fn root(&self) -> &Path {
        &self.root.path
    }

    /// A folder that children can read and only the agent writes.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.root().join(name);
        files::create_dir(&path, None)?;
        Ok(path)
    }

    /// A new folder for a child to write in.
    pub fn work_folder(&self) -> Result<WorkFolder> {
        self.folder_for_child(self.root())
    }

    pub fn socket_folder(&self) -> Result<WorkFolder> {
        self.folder_for_child(&self.sockets.path)
    }

    fn folder_for_child(&self, parent: &Path) -> Result<WorkFolder> {
        let folder = tempfile::Builder::new().prefix("w").tempdir_in(parent)?;
        if let Some(user) = self.user {
            chown(folder.path(), Some(user.uid), Some(user.gid))?;
        }
        Ok(folder.into())
    }
}

fn claim(parent: &Path, user: Option<User>) -> Result<Claimed> {
    sweep(parent);
    let name = format!("{PREFIX}{:08x}", rand::random::<u32>());
    // It gets the name that sweeps look for only once it is locked.
    let (unlocked, path) = (parent.join(format!(".{name}")), parent.join(name));
    fs::create_dir(&unlocked)?;
    let lock = File::open(&unlocked)?;
    lock.lock()?;
    fs::rename(unlocked, &path)?;
    // Servers trust whoever reaches their sockets, so other users stay out.
    fs::set_permissions(
        &path,
        fs::Permissions::from_mode(if user.is_some() { 0o750 } else { 0o700 }),
    )?;
    chown(&path, None, user.map(|user| user.gid))?;
    Ok(Claimed { path, _lock: lock })
}

fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|metadata| {
                metadata.is_dir() && metadata.uid() == rustix::process::geteuid().as_raw()
            });
        if is_ours && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            let _ = files::remove(&entry.path());
        }
    }
}
