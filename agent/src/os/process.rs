//! Other processes, as `/proc` shows them.

use super::procfs::{field, number};
use anyhow::Context;
use rustix::process::{Gid, Pid, Signal, Uid, geteuid, kill_process};
use rustix::thread::{CpuSet, sched_setaffinity, set_thread_res_gid, set_thread_res_uid};
use std::collections::HashMap;
use std::io;
use std::time::Duration;

/// The unit of the times in `/proc`, on every Linux.
pub const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process(pub u32);

/// Parents come before their children.
pub fn descendants(root: u32) -> Vec<Process> {
    let mut children: HashMap<u64, Vec<Process>> = HashMap::new();
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some(process) =
            entry.file_name().to_str().and_then(|name| name.parse().ok()).map(Process)
            && let Some([parent]) = process.stat(4)
        {
            children.entry(parent).or_default().push(process);
        }
    }
    let mut found = children.remove(&root.into()).unwrap_or_default();
    let mut visited = 0;
    while let Some(Process(pid)) = found.get(visited).copied() {
        found.extend(children.remove(&pid.into()).unwrap_or_default());
        visited += 1;
    }
    found
}

impl Process {
    pub fn current() -> Self {
        Self(std::process::id())
    }

    fn read(self, file: &str) -> Option<String> {
        let path = format!("/proc/{}/{file}", self.0);
        let bytes = self.as_its_user_if_refused(|| std::fs::read(&path)).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim().to_owned())
    }

    /// In a container, root often lacks the capabilities to pin or inspect another user's process.
    /// That user needs none, so a thread of its own tries again with that user's ids.
    fn as_its_user_if_refused<T: Send>(
        self,
        action: impl Fn() -> io::Result<T> + Sync,
    ) -> io::Result<T> {
        match action() {
            Err(error)
                if error.kind() == io::ErrorKind::PermissionDenied && geteuid().is_root() =>
            {
                let owner = rustix::fs::stat(format!("/proc/{}", self.0))?;
                let again = || {
                    // The real ids stay root's, so that user gains no hold on the agent.
                    set_thread_res_gid(None, Gid::from_raw(owner.st_gid), None)?;
                    set_thread_res_uid(None, Uid::from_raw(owner.st_uid), None)?;
                    action()
                };
                std::thread::scope(|scope| scope.spawn(again).join()).unwrap_or(Err(error))
            }
            outcome => outcome,
        }
    }

    /// Fields of `stat` from the one that proc(5) numbers `first`.
    fn stat<const N: usize>(self, first: usize) -> Option<[u64; N]> {
        let stat = self.read("stat")?;
        let fields = stat.rsplit_once(") ")?.1.split(' ').skip(first - 3).take(N);
        fields.map(|field| field.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    pub fn parent(self) -> Option<Self> {
        self.stat(4).map(|[parent]| Self(parent as u32))
    }

    /// Asking the kernel takes microseconds, but not every kernel is built to tell.
    pub fn children(self) -> Vec<Self> {
        match self.read(&format!("task/{}/children", self.0)) {
            Some(pids) => pids.split(' ').filter_map(|pid| pid.parse().ok()).map(Self).collect(),
            None => descendants(self.0),
        }
    }

    /// The id that it knows itself by, which differs in a sandbox.
    pub fn pid_inside(self) -> Option<u32> {
        field(&self.read("status")?, "NSpid")?.split_whitespace().last()?.parse().ok()
    }

    /// One that has exited is not, even before its parent has noticed.
    pub fn is_running(self) -> bool {
        self.read("stat").is_some_and(|stat| {
            stat.rsplit_once(") ").is_some_and(|(_, fields)| !fields.starts_with(['Z', 'X']))
        })
    }

    /// The id by which it knows itself. In a sandbox, that is not the one by which we know it.
    pub fn own_id(self) -> u32 {
        let innermost =
            |status: String| field(&status, "NSpid")?.split_whitespace().last()?.parse().ok();
        self.read("status").and_then(innermost).unwrap_or(self.0)
    }

    pub fn name(self) -> String {
        self.read("comm").unwrap_or_default()
    }

    /// What `ps` shows; for PostgreSQL's processes, their role.
    pub fn title(self) -> String {
        self.read("cmdline").unwrap_or_default()
    }

    /// Of its first thread, exactly.
    pub fn cpu_time(self) -> Option<Duration> {
        Some(Duration::from_nanos(self.read("schedstat")?.split(' ').next()?.parse().ok()?))
    }

    /// Of all its threads and of the descendants that have ended.
    pub fn all_ticks(self) -> Option<u64> {
        Some(self.stat::<4>(14)?.iter().sum())
    }

    /// Of the descendants that have ended, in ticks.
    pub fn reaped_ticks(self) -> u64 {
        self.stat::<2>(16).map_or(0, |ticks| ticks.iter().sum())
    }

    /// Bytes read by system calls, written by them, and fetched from a disk.
    pub fn io(self) -> Option<[u64; 3]> {
        let io = self.read("io")?;
        Some([number(&io, "rchar")?, number(&io, "wchar")?, number(&io, "read_bytes")?])
    }

    pub fn peak_memory(self) -> Option<u64> {
        Some(number(&self.read("status")?, "VmHWM")? * 1024)
    }

    /// The most private memory that it has held, in bytes. The kernel keeps only the peak of all its
    /// mappings, so the shared memory and the code that it maps now are taken off that.
    pub fn peak_allocated(self) -> Option<u64> {
        let status = self.read("status")?;
        let [peak, size, data] = ["VmPeak", "VmSize", "VmData"].map(|key| number(&status, key));
        Some((data? + peak?.saturating_sub(size?)) * 1024)
    }

    pub fn ignores(self, signal: i32) -> bool {
        let mask = self
            .read("status")
            .and_then(|status| u64::from_str_radix(field(&status, "SigIgn")?, 16).ok());
        mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
    }

    pub fn pin(self, cpus: &[usize]) -> anyhow::Result<()> {
        let mut set = CpuSet::new();
        cpus.iter().for_each(|cpu| set.set(*cpu));
        self.as_its_user_if_refused(|| Ok(sched_setaffinity(Pid::from_raw(self.0 as i32), &set)?))
            .with_context(|| format!("cannot pin to the CPUs {cpus:?}"))
    }

    pub fn signal(self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.0 as i32) {
            let _ = kill_process(pid, signal);
        }
    }
}
