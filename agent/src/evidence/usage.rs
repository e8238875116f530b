//! The CPU time, WAL, I/O and memory that nodes use over a stretch of work.

use super::instructions::Instructions;
use super::memory::Sampler;
use crate::cluster::monitor::Monitor;
use crate::cluster::{Node, Role};
use crate::os::process::{Process, TICK};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// What could not be read is absent, never zero.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub elapsed: Duration,
    pub cpu: Option<Duration>,
    pub wal_bytes: Option<u64>,
    /// Bytes read by system calls, written by them, and fetched from a disk.
    pub io: Option<[u64; 3]>,
    /// The most that one of the working processes allocated.
    pub allocated_bytes: Option<u64>,
    /// The largest resident set of one backend, shared pages included.
    pub resident_bytes: Option<u64>,
    pub instructions: Option<u64>,
}

impl Usage {
    /// The usage of two stretches together.
    pub fn plus(self, other: Self) -> Self {
        let sum = |first: Option<u64>, second: Option<u64>| Some(first? + second?);
        Self {
            elapsed: self.elapsed + other.elapsed,
            cpu: self.cpu.zip(other.cpu).map(|(first, second)| first + second),
            wal_bytes: sum(self.wal_bytes, other.wal_bytes),
            io: self
                .io
                .zip(other.io)
                .map(|(first, second)| std::array::from_fn(|at| first[at] + second[at])),
            allocated_bytes: self.allocated_bytes.max(other.allocated_bytes),
            resident_bytes: self.resident_bytes.max(other.resident_bytes),
            instructions: sum(self.instructions, other.instructions),
        }
    }
}

/// The readings that cost something while the work goes on.
#[derive(Clone, Copy)]
pub struct Extras {
    /// Backends may come and go, so their memory must be sampled.
    pub passing_backends: bool,
    pub instructions: bool,
}

pub struct Meter {
    at: Instant,
    wal: Option<u64>,
    counters: Counters,
    sampler: Option<Sampler>,
    instructions: Option<Instructions>,
}

impl Meter {
    /// The primary is the first of the nodes.
    pub fn start(nodes: &[Node], extras: Extras) -> Self {
        let wal = nodes.first().and_then(wal_position);
        let counters = Counters::read(nodes);
        let processes = Vec::from_iter(counters.0.keys().copied());
        let sample = || {
            let known = nodes.iter().flat_map(Node::processes).collect();
            Sampler::start(nodes.iter().filter_map(Node::postmaster).collect(), known)
        };
        Self {
            instructions: extras
                .instructions
                .then(|| Instructions::start(&processes).ok())
                .flatten(),
            sampler: extras.passing_backends.then(sample),
            at: Instant::now(),
            wal,
            counters,
        }
    }

    pub fn finish(self, nodes: &[Node]) -> Usage {
        let elapsed = self.at.elapsed();
        let instructions = self.instructions.and_then(Instructions::finish);
        let sampled = self.sampler.and_then(Sampler::finish);
        let (before, after) = (self.counters, Counters::read(nodes));
        let cpu = after.cpu().checked_sub(before.cpu());
        // An idle helper's memory says nothing about the work.
        let has_worked = |process: &Process| {
            let earlier = before.0.get(process).map_or(Duration::ZERO, |(cpu, _)| *cpu);
            after.0[process].0.saturating_sub(earlier) * 20 > cpu.unwrap_or_default()
        };
        let is_client = |process: &Process| Role::of(*process) == Role::Client;
        let children = nodes.iter().flat_map(|node| node.processes().into_iter().skip(1));
        let workers =
            children.filter(|it| after.0.contains_key(it) && (is_client(it) || has_worked(it)));
        let workers = Vec::from_iter(workers);
        let io = after.io().zip(before.io());
        Usage {
            elapsed,
            cpu,
            io: io.map(|(after, before)| {
                std::array::from_fn(|at| after[at].saturating_sub(before[at]))
            }),
            allocated_bytes: workers
                .iter()
                .filter_map(|it| it.peak_allocated())
                .chain(sampled)
                .max(),
            resident_bytes: workers
                .iter()
                .copied()
                .filter(is_client)
                .filter_map(Process::peak_memory)
                .max(),
            wal_bytes: self.wal.and_then(|start| wal_position(nodes.first()?)?.checked_sub(start)),
            instructions,
        }
    }
}

/// All the CPU time that a node has used since it started.
pub fn cpu_since_start(node: &Node) -> Duration {
    Counters::read(std::slice::from_ref(node)).cpu()
}

/// The session is gone when this returns, so that the workload meets no session of ours.
fn wal_position(node: &Node) -> Option<u64> {
    let ask =
        |monitor: &Monitor| monitor.value("SELECT (pg_current_wal_insert_lsn() - '0/0')::text");
    Monitor::briefly_apart(node, ask).ok()?.parse().ok()
}

/// Each process's CPU time and I/O. Both include those of its children that have ended.
struct Counters(HashMap<Process, (Duration, Option<[u64; 3]>)>);

impl Counters {
    fn read(nodes: &[Node]) -> Self {
        let processes = || Vec::from_iter(nodes.iter().flat_map(Node::processes));
        let read = |process: &Process| {
            let cpu = process.cpu_time()? + TICK * process.reaped_ticks() as u32;
            (Role::of(*process) != Role::Monitor).then(|| (*process, (cpu, process.io())))
        };
        let mut tries = 1..5;
        loop {
            let listed = processes();
            let counters = Self(listed.iter().filter_map(read).collect());
            // One that ended meanwhile may have been counted twice, or not at all.
            if listed == processes() || tries.next().is_none() {
                return counters;
            }
        }
    }

    fn cpu(&self) -> Duration {
        self.0.values().map(|(cpu, _)| *cpu).sum()
    }

    fn io(&self) -> Option<[u64; 3]> {
        let mut all = self.0.values().map(|(_, io)| *io);
        all.try_fold([0; 3], |sum, io| io.map(|io| std::array::from_fn(|at| sum[at] + io[at])))
    }
}
