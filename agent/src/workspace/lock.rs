//! File locks between agents. On one host, any number may build, or one may measure.

use super::observer::Observer;
use crate::os::cancel::Cancel;
use anyhow::{Context, Result};
use std::fs::{File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Takes locks, saying what it waits for and staying cancellable.
#[derive(Clone, Copy)]
pub struct Locks<'a> {
    pub cancel: &'a Cancel,
    pub observer: &'a dyn Observer,
}

impl Locks<'_> {
    pub fn host_for_building(self) -> Result<File> {
        self.shared(host_file()?, "another agent on this host to finish measuring")
    }

    pub fn host_for_measuring(self) -> Result<File> {
        self.exclusive(host_file()?, "another agent on this host to finish building or measuring")
    }

    pub fn shared(self, file: File, waiting_for: &str) -> Result<File> {
        self.take(file, File::try_lock_shared, waiting_for)
    }

    pub fn exclusive(self, file: File, waiting_for: &str) -> Result<File> {
        self.take(file, File::try_lock, waiting_for)
    }

    fn take(
        self,
        file: File,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        waiting_for: &str,
    ) -> Result<File> {
        let mut announced = false;
        loop {
            match try_lock(&file) {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => self.cancel.check()?,
            }
            if !std::mem::replace(&mut announced, true) {
                self.observer.step(&format!("waiting for {waiting_for}"));
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

fn host_file() -> Result<File> {
    let is_shared = |folder: &&Path| {
        folder.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o002 != 0)
    };
    let folder = Some(Path::new("/run/lock")).filter(is_shared).unwrap_or(Path::new("/tmp"));
    let path = std::env::var_os("PATCHBENCH_HOST_LOCK")
        .map_or(folder.join("patchbench.lock"), PathBuf::from);
    // Reading is enough to lock it, so agents of different users can share it.
    if let Ok(created) = File::create_new(&path) {
        created.set_permissions(Permissions::from_mode(0o644))?;
    }
    File::open(&path).with_context(|| {
        format!("cannot open {}; name another file in PATCHBENCH_HOST_LOCK", path.display())
    })
}
