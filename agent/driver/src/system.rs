//! Clocks, CPU affinity and the open-file limit.

use crate::error::Error;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use rustix::time::{ClockId, Timespec, clock_gettime};
use std::time::Duration;

pub use patchbench_script::{Nanos, SECOND};

/// Over a century, yet a few of them still add up without overflow.
pub const FOREVER: Nanos = Nanos::MAX / 4;
/// How often a waiting thread looks for cancellation and hung transactions.
pub const WATCH_INTERVAL: Nanos = SECOND / 20;

pub fn now() -> Nanos {
    read(ClockId::Monotonic)
}

pub fn thread_cpu() -> Nanos {
    read(ClockId::ThreadCPUTime)
}

fn read(clock: ClockId) -> Nanos {
    let time = clock_gettime(clock);
    time.tv_sec as Nanos * SECOND + time.tv_nsec as Nanos
}

pub fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().min(FOREVER.into()) as Nanos
}

pub fn timespec(time: Nanos) -> Timespec {
    Timespec { tv_sec: (time / SECOND) as _, tv_nsec: (time % SECOND) as _ }
}

/// Raises the limit on open files as far as allowed, for children too, and returns it.
///
/// The usual 1024 is below the connections that a load may need, and pgbench 15 does not raise its own.
pub fn raise_file_limit() -> u64 {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    // Some programs close every possible descriptor, so stay modest.
    let wanted = maximum.unwrap_or(u64::MAX).min(1 << 20);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Keeps the calling thread on some CPUs until dropped.
pub struct Pinned {
    before: Option<CpuSet>,
}

impl Pinned {
    pub fn to(cpus: &[usize]) -> Result<Self, Error> {
        if cpus.is_empty() {
            return Ok(Self { before: None });
        }
        let before = sched_getaffinity(None).map_err(Error::system)?;
        let pinned = Self { before: Some(before) };
        let mut wanted = CpuSet::new();
        cpus.iter().filter(|cpu| **cpu < CpuSet::MAX_CPU).for_each(|cpu| wanted.set(*cpu));
        // The kernel silently leaves out CPUs that it does not have, so count what it granted.
        let granted = sched_setaffinity(None, &wanted).and_then(|()| sched_getaffinity(None));
        let has = |cpu| cpu < CpuSet::MAX_CPU && granted.is_ok_and(|set| set.is_set(cpu));
        match cpus.iter().find(|cpu| !has(**cpu)) {
            None => Ok(pinned),
            Some(cpu) => Err(Error::Setup(format!(
                "cannot pin the client to CPU {cpu}; choose among those that `lscpu` lists"
            ))),
        }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Some(before) = &self.before {
            let _ = sched_setaffinity(None, before);
        }
    }
}
