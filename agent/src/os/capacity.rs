//! Disk, memory and limits, checked before they run out.

use super::procfs::{memory, read};
use anyhow::{Result, ensure};
use rustix::process::{Resource, getrlimit};
use std::path::Path;

pub const MB: u64 = 1 << 20;

pub fn free_disk(path: &Path) -> Result<u64> {
    let stats = rustix::fs::statvfs(path)?;
    Ok(stats.f_bavail * stats.f_frsize)
}

pub fn is_in_memory(path: &Path) -> bool {
    const TMPFS: u64 = 0x0102_1994;
    rustix::fs::statfs(path).is_ok_and(|stats| stats.f_type as u64 == TMPFS)
}

pub fn require_disk(path: &Path, bytes: u64, purpose: &str) -> Result<()> {
    let free = free_disk(path)?;
    ensure!(
        free >= bytes,
        "{purpose} needs about {} MB in {}, and {} MB are free; make room, or move PATCHBENCH_CACHE or PATCHBENCH_SCRATCH",
        bytes / MB,
        path.display(),
        free / MB
    );
    Ok(())
}

/// What the host has free, or the limit of the agent's control group where that is less.
pub fn available_memory() -> u64 {
    let group = read("/proc/self/cgroup")
        .and_then(|text| Some(text.lines().find_map(|line| line.strip_prefix("0::/"))?.to_owned()));
    let group = Path::new("/sys/fs/cgroup").join(group.unwrap_or_default());
    let limits =
        group.ancestors().filter_map(|folder| read(folder.join("memory.max"))?.parse().ok());
    limits.chain(memory("MemAvailable")).min().unwrap_or(u64::MAX)
}

pub fn process_limit() -> u64 {
    getrlimit(Resource::Nproc).current.unwrap_or(u64::MAX)
}
