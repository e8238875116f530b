//! A statement timed once after each reset, or a query that returns its own metrics.

use super::{Clients, Tally};
use crate::measure::job::Job;
use crate::measure::server::Server;
use crate::seed::Seed;
use anyhow::{Context, Result};
use patchbench_driver::{Load, Sessions, Transaction};
use patchbench_model::sample::Samples;
use patchbench_model::workload::{MILLISECONDS, Timed};
use std::time::{Duration, Instant};

pub struct Single<'a> {
    job: &'a Job<'a>,
    sessions: Vec<Option<Sessions>>,
    executions: Vec<Vec<Samples>>,
}

impl<'a> Single<'a> {
    pub fn connect(job: &'a Job<'a>, load: &Load, servers: &mut [Server]) -> Self {
        let sessions = servers
            .iter_mut()
            .map(|server| {
                server.attempt(|server| Ok(Sessions::open(load, &server.cluster.target())?))
            })
            .collect();
        Self { job, sessions, executions: vec![Vec::new(); servers.len()] }
    }

    fn samples(job: &Job, transaction: &Transaction) -> Result<Samples> {
        let Timed::Query(script) = &job.work.timed else {
            return Ok([(MILLISECONDS.to_owned(), transaction.elapsed.as_secs_f64() * 1e3)].into());
        };
        let answer = transaction.answers.iter().rfind(|answer| !answer.columns.is_empty());
        let (columns, row) = answer
            .and_then(|answer| Some((&answer.columns, answer.first_row.as_ref()?)))
            .with_context(|| format!("{script} returned no row"))?;
        let sample = |metric: &String| {
            let column = columns.iter().position(|column| column.eq_ignore_ascii_case(metric));
            let text = &row[column.with_context(|| {
                format!(
                    "{script} has no column for the metric {metric}, only {}",
                    columns.join(", ")
                )
            })?];
            let value = text
                .as_deref()
                .and_then(|text| text.parse::<f64>().ok())
                .filter(|value| value.is_finite() && *value > 0.0);
            Ok((
                metric.clone(),
                value.with_context(|| {
                    format!(
                        "{script} returned {} for {metric}, which is not a positive number",
                        text.as_deref().unwrap_or("NULL")
                    )
                })?,
            ))
        };
        job.workload.spec.metrics.keys().map(sample).collect()
    }
}

impl<'a> Clients<'a> for Single<'a> {
    fn warm_up(&mut self, servers: &mut [Server<'a>], each: Duration) {
        self.run(servers, each, Seed(0));
        self.executions.iter_mut().for_each(Vec::clear);
    }

    /// Resets count towards the time, or a quick statement with a slow reset would never end.
    fn run(&mut self, servers: &mut [Server<'a>], each: Duration, seed: Seed) {
        let (started, count) = (Instant::now(), servers.len());
        for step in 0.. {
            for index in seed.balanced_order(step, count) {
                servers[index].reset();
                let samples = servers[index].exercise(|_| {
                    let transactions =
                        self.sessions[index].as_mut().context("not connected")?.run_once()?;
                    Self::samples(self.job, transactions.first().context("nothing ran")?)
                });
                self.executions[index].extend(samples);
            }
            if started.elapsed() >= each * count as u32 || servers.iter().any(Server::has_failed) {
                break;
            }
        }
    }

    fn tally(&self, server: usize) -> Option<Tally> {
        let executions = &self.executions[server];
        let mean = |metric: &String| {
            executions.iter().map(|samples| samples[metric]).sum::<f64>() / executions.len() as f64
        };
        let samples =
            executions.first()?.keys().map(|metric| (metric.clone(), mean(metric))).collect();
        Some(Tally { samples, transactions: executions.len() as u64, failed: 0, client_share: 0.0 })
    }
}
