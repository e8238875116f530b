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
        let cpu = after.cpu_since(&before);
        // An idle helper's memory says nothing about the work.
        let has_worked = |process: &Process| {
            let earlier = before.0.get(process).map_or(Duration::ZERO, Counter::cpu);
            after.0[process].cpu().saturating_sub(earlier) * 20 > cpu
        };
        let is_client = |process: &Process| Role::of(*process) == Role::Client;
        let children = nodes.iter().flat_map(|node| node.processes().into_iter().skip(1));
        let workers =
            children.filter(|it| after.0.contains_key(it) && (is_client(it) || has_worked(it)));
        let workers = Vec::from_iter(workers);
        let io = after.io().zip(before.io());
        Usage {
            elapsed,
            cpu: Some(cpu).filter(|_| !after.0.is_empty()),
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
    Counters::read(std::slice::from_ref(node)).0.values().map(Counter::cpu).sum()
}

/// The session is gone when this returns, so that the workload meets no session of ours.
fn wal_position(node: &Node) -> Option<u64> {
    let ask =
        |monitor: &Monitor| monitor.value("SELECT (pg_current_wal_insert_lsn() - '0/0')::text");
    Monitor::briefly_apart(node, ask).ok()?.parse().ok()
}

struct Counter {
    own_cpu: Duration,
    /// That of its children that have ended. The kernel rounds it down to whole ticks.
    reaped_cpu: Duration,
    /// It includes those children's.
    io: Option<[u64; 3]>,
}

impl Counter {
    fn cpu(&self) -> Duration {
        self.own_cpu + self.reaped_cpu
    }
}

struct Counters(HashMap<Process, Counter>);

impl Counters {
    fn read(nodes: &[Node]) -> Self {
        let processes = || Vec::from_iter(nodes.iter().flat_map(Node::processes));
        let read = |process: &Process| {
            let counter = Counter {
                own_cpu: process.cpu_time()?,
                reaped_cpu: TICK * process.reaped_ticks() as u32,
                io: process.io(),
            };
            (Role::of(*process) != Role::Monitor).then_some((*process, counter))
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

    /// The rounding of what ended meanwhile never takes away from the others' exact times.
    fn cpu_since(&self, before: &Self) -> Duration {
        let gained = |part: fn(&Counter) -> Duration| -> Duration {
            let earlier = |process| before.0.get(process).map_or(Duration::ZERO, part);
            self.0.iter().map(|(process, now)| part(now).saturating_sub(earlier(process))).sum()
        };
        let ended = before.0.iter().filter(|(process, _)| !self.0.contains_key(process));
        let counted_before = ended.map(|(_, counter)| counter.cpu()).sum();
        gained(|it| it.own_cpu) + gained(|it| it.reaped_cpu).saturating_sub(counted_before)
    }

    fn io(&self) -> Option<[u64; 3]> {
        let mut all = self.0.values().map(|counter| counter.io);
        all.try_fold([0; 3], |sum, io| io.map(|io| std::array::from_fn(|at| sum[at] + io[at])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each process is its id, and its own and its ended children's milliseconds.
    fn counters(processes: &[(u32, u64, u64)]) -> Counters {
        let entry = |&(id, own, reaped)| {
            let [own_cpu, reaped_cpu] = [own, reaped].map(Duration::from_millis);
            (Process(id), Counter { own_cpu, reaped_cpu, io: None })
        };
        Counters(processes.iter().map(entry).collect())
    }

    #[test]
    fn a_process_that_ends_adds_only_what_it_did_meanwhile() {
        let before = counters(&[(1, 5, 20), (2, 8, 0), (3, 4, 0)]);
        let since = |after| counters(after).cpu_since(&before).as_millis();
        // Its 8 ms are lost in the rounding, which is more than the other backend has worked.
        assert_eq!(since(&[(1, 5, 20), (3, 6, 0)]), 2);
        assert_eq!(since(&[(1, 5, 120), (3, 6, 0), (4, 7, 0)]), 92 + 2 + 7);
    }
}
