//! One lock for all agents of a host: any number may build, or one may measure.

use crate::context::Context;
use anyhow::{Context as _, Result};
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub fn for_building(context: &Context) -> Result<File> {
    let file = open()?;
    context.lock(&file, File::try_lock_shared, "another agent on this host to finish measuring")?;
    Ok(file)
}

pub fn for_measuring(context: &Context) -> Result<File> {
    let file = open()?;
    context.lock(
        &file,
        File::try_lock,
        "another agent on this host to finish building or measuring",
    )?;
    Ok(file)
}

fn open() -> Result<File> {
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
