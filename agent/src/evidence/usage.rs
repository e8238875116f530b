//! CPU time, WAL, I/O and memory of a server's processes over a stretch of work.

use crate::cluster::monitor::Monitor;
use crate::cluster::{Node, Role};
use crate::os::process::{Process, TICK};
use anyhow::{Context, Result};
use patchbench_model::Evidence;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// How hard a cell leans on the disk and the cores.
#[derive(Clone, Copy)]
pub struct Pressure {
    pub wal_per_second: f64,
    /// Some hosts do not show them.
    pub disk_reads_per_second: Option<f64>,
    pub waiting_for_flushes: f64,
    /// It keeps more than one core busy, or may.
    pub is_parallel: bool,
    pub transactions_per_second: f64,
}

pub struct Meter {
    at: Instant,
    wal: f64,
    /// The postmaster's own include those of the backends that have ended.
    processes: HashMap<Process, (Duration, Option<[u64; 3]>)>,
}

impl Meter {
    pub fn start(node: &Node, monitor: &Monitor) -> Result<Self> {
        let wal = monitor.value("SELECT (pg_current_wal_insert_lsn() - '0/0')::text")?.parse()?;
        let counted =
            node.processes().into_iter().filter(|process| Role::of(*process) != Role::Monitor);
        let processes = counted
            .filter_map(|process| {
                Some((
                    process,
                    (process.cpu_time()? + TICK * process.reaped_ticks() as u32, process.io()),
                ))
            })
            .collect();
        Ok(Self { at: Instant::now(), wal, processes })
    }

    /// Fills in `evidence`, whose transactions and waits are already there.
    pub fn finish(
        self,
        node: &Node,
        monitor: &Monitor,
        evidence: &mut Evidence,
    ) -> Result<Pressure> {
        let seconds = self.at.elapsed().as_secs_f64();
        let end = Self::start(node, monitor)?;
        let cpu = |meter: &Self| {
            meter.processes.values().map(|(cpu, _)| cpu.as_secs_f64() * 1e6).sum::<f64>()
        };
        let io = |column: usize| {
            let total = |meter: &Self| {
                meter.processes.values().map(|(_, io)| Some((*io)?[column])).sum::<Option<u64>>()
            };
            Some(total(&end)?.saturating_sub(total(&self)?) as f64)
        };
        let transactions = Some(evidence.transactions as f64)
            .filter(|count| *count > 0.0)
            .context("no transaction ran")?;
        evidence.cpu_us_per_transaction =
            Some((cpu(&end) - cpu(&self)) / transactions).filter(|cpu| *cpu > 0.0);
        evidence.wal_bytes_per_transaction = Some((end.wal - self.wal) / transactions);
        evidence.read_bytes_per_transaction = io(0).map(|bytes| bytes / transactions);
        evidence.written_bytes_per_transaction = io(1).map(|bytes| bytes / transactions);
        evidence.peak_memory_bytes = end
            .processes
            .keys()
            .filter(|process| Role::of(**process) == Role::Client)
            .filter_map(|process| process.peak_memory())
            .max();
        let is_flush = |event: &str| {
            ["sync", "walwrite"].iter().any(|mark| event.to_lowercase().contains(mark))
        };
        Ok(Pressure {
            is_parallel: (cpu(&end) - cpu(&self)) / 1e6 > seconds * 1.1,
            transactions_per_second: transactions / seconds,
            wal_per_second: (end.wal - self.wal) / seconds,
            disk_reads_per_second: io(2).map(|bytes| bytes / seconds),
            waiting_for_flushes: evidence
                .waits
                .iter()
                .filter(|(event, _)| is_flush(event))
                .map(|(_, share)| share)
                .sum(),
        })
    }
}
