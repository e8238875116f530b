//! Disk, memory and limits, checked before they run out.

use super::fault::Fault;
use super::procfs::{memory, read};
use anyhow::{Result, ensure};
use rustix::process::{Resource, getrlimit};
use std::path::{Path, PathBuf};

pub const MB: u64 = 1 << 20;
/// Children's output, a node's log included, goes to nameless files here.
pub const OUTPUT_FOLDER: &str = "/var/tmp";
/// What the C library says of a full disk. The second is for a quota.
const FULL_DISK: [&str; 2] = ["No space left on device", "Disk quota exceeded"];
const ADVICE: &str = "this host's disk is full, which is no variant's fault; make room, or move \
                      PATCHBENCH_CACHE or PATCHBENCH_SCRATCH: ";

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

/// Call this before blaming a failure on a variant. It fails as the host's fault if the failure's
/// text speaks of a full disk, or if one of `folders` has hardly any room: a linker that maps its
/// output dies of a bus error, and a node cannot log that its log is full.
pub fn rule_out_full_disk(text: &str, folders: &[PathBuf]) -> Result<()> {
    // A WAL segment or a linked program that did not fit may have been removed again.
    let needs = folders.iter().map(|folder| (folder.as_path(), 32 * MB));
    let mut needs = needs.chain([(Path::new(OUTPUT_FOLDER), MB)]);
    let full = needs.find(|(folder, need)| free_disk(folder).is_ok_and(|free| free < *need));
    let said = text.lines().find(|line| FULL_DISK.iter().any(|mark| line.contains(mark)));
    let evidence = match (said, full) {
        (Some(line), _) => {
            line.rsplit_once(ADVICE).map_or(line, |(_, rest)| rest).trim().to_owned()
        }
        (None, Some((folder, _))) => format!("{} in {}", FULL_DISK[0], folder.display()),
        (None, None) => return Ok(()),
    };
    Err(Fault::DiskFull(format!("{ADVICE}{evidence:.400}")).into())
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
