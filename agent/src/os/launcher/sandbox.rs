//! The bubblewrap command that confines a queued run's children.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// All of the host that a child sees. The rest of `/etc` may hold the agent's token.
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/sys/devices/system/cpu",
    "/etc/alternatives",
    "/etc/group",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/nsswitch.conf",
    "/etc/passwd",
];

/// The folders that a child may use beside the system's.
#[derive(Default)]
pub struct Access {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

pub fn arguments(access: &Access, env: &[(OsString, OsString)], folder: &Path) -> Vec<OsString> {
    let fixed = "bwrap --unshare-all --die-with-parent --proc /proc --dev /dev --tmpfs /tmp";
    let mut arguments: Vec<OsString> = fixed.split(' ').map(Into::into).collect();
    let system = SYSTEM.iter().map(|path| ("--ro-bind-try", Path::new(path)));
    let readable = access.readable.iter().map(|path| ("--ro-bind", path.as_path()));
    let writable = access.writable.iter().map(|path| ("--bind", path.as_path()));
    for (how, path) in system.chain(readable).chain(writable) {
        arguments.extend([how.into(), path.into(), path.into()]);
    }
    for (name, value) in env {
        arguments.extend(["--setenv".into(), name.clone(), value.clone()]);
    }
    arguments.extend(["--chdir".into(), folder.into(), "--".into()]);
    arguments
}
