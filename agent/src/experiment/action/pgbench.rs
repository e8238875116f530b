//! Scripts repeated by the real pgbench, on one node.

use super::timed::{Action, Tally, throughput};
use crate::experiment::environment::Environment;
use crate::experiment::instance::Instance;
use crate::experiment::job::Job;
use crate::os::files;
use crate::os::launcher::{Launch, OUTPUT_LIMIT};
use crate::os::process::{Process, TICK};
use crate::os::seed::Seed;
use anyhow::{Context, Result, ensure};
use patchbench_driver::{Load, Paired, Turns};
use patchbench_model::{Measure, Mode};
use std::time::Duration;

/// How many latencies a second pgbench logs at most, so that logging costs it next to nothing.
const LOGGED_PER_SECOND: f64 = 5000.0;

pub struct Pgbench<'a> {
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    /// The driver warms up where it can, since pgbench runs only for whole seconds.
    warm_up_load: Option<Load>,
    seed: Seed,
    sampling_rate: f64,
    runs: Vec<Summary>,
    latencies_us: Vec<u64>,
    client_cpu: Duration,
}

#[derive(Debug, PartialEq)]
struct Summary {
    transactions: u64,
    failed: u64,
    tps: f64,
}

impl<'a> Pgbench<'a> {
    pub fn new(
        environment: &'a Environment<'a>,
        job: &'a Job<'a>,
        warm_up_load: Option<Load>,
        seed: Seed,
    ) -> Self {
        Self {
            environment,
            job,
            warm_up_load,
            seed,
            sampling_rate: 1.0,
            runs: Vec::new(),
            latencies_us: Vec::new(),
            client_cpu: Duration::ZERO,
        }
    }

    fn pgbench(
        &self,
        instance: &Instance<'a>,
        duration: Duration,
        finish: impl FnOnce(Launch<'a>) -> Launch<'a>,
    ) -> Result<Summary> {
        let work = &self.job.work;
        let options = [
            format!("--client={}", work.clients),
            format!("--jobs={}", self.job.threads),
            format!("--protocol={}", work.protocol),
            format!("--random-seed={}", self.seed.of(self.runs.len()).0),
        ];
        // --time does not interrupt a transaction that hangs.
        let pgbench = self
            .environment
            .scripts
            .pgbench(&instance.node, self.job, work.timed.weighted())
            .args(options)
            .timeout(duration + self.environment.plan.measure.timeout.0);
        let pgbench = match &self.warm_up_load {
            Some(load) => pgbench.on_cpus(&load.cpus),
            None => pgbench,
        };
        // An aborted run still prints a tps line, so only exit status 0 counts.
        Summary::parse(
            &finish(pgbench)
                .run("run pgbench")
                .map_err(|error| self.environment.scripts.shorten_paths(self.job, &error))?,
        )
    }

    fn measure(&mut self, instance: &Instance<'a>, each: Duration) -> Result<()> {
        let seconds = Measure::fit(Mode::Isolated, each).as_secs();
        let logs = self.environment.workspace.scratch.work_folder()?;
        let options = [
            format!("--time={seconds}"),
            "--log".into(),
            format!("--log-prefix={}/log", logs.path().display()),
            format!("--sampling-rate={}", self.sampling_rate),
        ];
        let ticks_before = Process::current().reaped_ticks();
        let summary = self.pgbench(instance, Duration::from_secs(seconds), |pgbench| {
            pgbench.writes(logs.path()).args(options)
        })?;
        self.client_cpu += TICK * (Process::current().reaped_ticks() - ticks_before) as u32;
        self.runs.push(summary);
        for log in std::fs::read_dir(logs.path())? {
            let lines = files::text_from(&files::open(&log?.path())?, 0, OUTPUT_LIMIT);
            self.latencies_us.extend(
                lines
                    .lines()
                    .filter(|line| line.split(' ').count() >= 6)
                    .filter_map(|line| line.split(' ').nth(2)?.parse::<u64>().ok()),
            );
        }
        self.latencies_us.sort_unstable();
        Ok(())
    }
}

impl<'a> Action<'a> for Pgbench<'a> {
    fn warm_up(&mut self, instances: &mut [Instance<'a>], each: Duration) {
        let tps = instances[0].exercise(|instance| match &self.warm_up_load {
            Some(load) => {
                let turns = Turns { each, shortest: each, seed: 0 };
                Ok(Paired::connect(load, &[instance.node.target()])
                    .measure(&turns)
                    .remove(0)?
                    .tps())
            }
            None => {
                Ok(self.pgbench(instance, each, |pgbench| pgbench.arg("--transactions=3"))?.tps)
            }
        });
        // A power of ten, so that variants of like speed log alike.
        self.sampling_rate =
            tps.map_or(1.0, |tps| 10f64.powf((LOGGED_PER_SECOND / tps).log10().round()).min(1.0));
    }

    fn run(&mut self, instances: &mut [Instance<'a>], each: Duration, _: Seed) {
        instances[0].exercise(|instance| self.measure(instance, each));
    }

    fn tally(&self, _: usize) -> Option<Tally> {
        let transactions: u64 = self.runs.iter().map(|run| run.transactions).sum();
        let seconds: f64 = self.runs.iter().map(|run| run.transactions as f64 / run.tps).sum();
        let logged = &self.latencies_us;
        let quantile = |quantile: f64| {
            Some(*logged.get((logged.len() as f64 * quantile) as usize)? as f64 / 1e3)
        };
        (transactions > 0).then(|| Tally {
            samples: throughput(
                transactions as f64 / seconds,
                logged.iter().sum::<u64>() as f64 / logged.len() as f64 / 1e3,
                quantile,
            ),
            transactions,
            failed: self.runs.iter().map(|run| run.failed).sum(),
            client_share: self.client_cpu.as_secs_f64() / seconds / self.job.threads as f64,
        })
    }
}

impl Summary {
    /// Per-script sections repeat these figures, but never at the start of a line.
    fn parse(output: &str) -> Result<Self> {
        let figure = |label: &str| {
            output.lines().rev().find_map(|line| line.strip_prefix(label)?.split([' ', '/']).next())
        };
        let transactions = figure("number of transactions actually processed: ")
            .context("pgbench printed no summary")?
            .parse()?;
        ensure!(transactions > 0, "no transaction succeeded");
        let failed = figure("number of failed transactions: ").unwrap_or("0").parse()?;
        let tps: f64 = figure("tps = ").context("pgbench printed no tps")?.parse()?;
        ensure!(tps.is_finite() && tps > 0.0, "pgbench printed {tps} as its tps");
        Ok(Self { transactions, failed, tps })
    }
}

#[cfg(test)]
mod tests {
    use super::Summary;

    #[test]
    fn reads_the_total_and_not_a_script_s_share() {
        let output = "number of transactions actually processed: 900/1000\nnumber of failed transactions: 100 (10.000%)\n\
                      tps = 450.5 (without initial connection time)\nSQL script 1: a.sql\n - 10 transactions (1.0% of total, tps = 5.0)\n";
        assert_eq!(
            Summary::parse(output).unwrap(),
            Summary { transactions: 900, failed: 100, tps: 450.5 }
        );
    }

    #[test]
    fn no_transactions_is_no_number() {
        assert!(
            Summary::parse("number of transactions actually processed: 0\ntps = 0.0\n").is_err()
        );
    }
}
