//! Scripts repeated by the real pgbench, on one node.

use super::pgbench_output::{self, Summary};
use super::timed::{Action, Tally, Throughput, long_enough};
use crate::experiment::environment::Environment;
use crate::experiment::instance::{Backends, Instance};
use crate::experiment::job::Job;
use crate::os::launcher::Launch;
use crate::os::process::{Process, TICK};
use crate::os::seed::Seed;
use anyhow::Result;
use hdrhistogram::Histogram;
use patchbench_driver::{Load, Paired, Turns};
use patchbench_model::{Measure, Mode};
use std::time::Duration;

/// How many latencies a second pgbench logs at most, so that logging costs it next to nothing.
const LOGGED_PER_SECOND: f64 = 5000.0;
/// pgbench's time includes connecting, which may take this share of it.
const MOST_CONNECTING: f64 = 0.1;

pub struct Pgbench<'a> {
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    /// The driver warms up where it can, since pgbench runs only for whole seconds.
    load: Option<Load>,
    /// It moves on with every launch, so that no random key comes twice.
    seed: Seed,
    sampling_rate: f64,
    connecting: Duration,
    runs: Vec<Summary>,
    latencies_us: Histogram<u64>,
    client_cpu: Duration,
}

impl<'a> Pgbench<'a> {
    pub fn new(instance: &Instance<'a>, load: Option<Load>, seed: Seed) -> Self {
        Self {
            environment: instance.plan.environment,
            job: instance.plan.job,
            load,
            seed,
            sampling_rate: 1.0,
            connecting: Duration::ZERO,
            runs: Vec::new(),
            latencies_us: Histogram::new(3).expect("three digits are allowed"),
            client_cpu: Duration::ZERO,
        }
    }

    fn launch(&mut self, instance: &Instance<'a>, duration: Duration) -> Result<Launch<'a>> {
        let (environment, work) = (self.environment, &self.job.work);
        self.seed = self.seed.of("next");
        let options = [
            format!("--client={}", work.clients),
            format!("--jobs={}", self.job.threads),
            format!("--protocol={}", work.protocol),
            format!("--random-seed={}", self.seed.0),
        ];
        let pgbench =
            environment.scripts.pgbench(instance.node()?, self.job, work.timed.weighted());
        let pgbench = pgbench.args(options).args(self.job.options.connect.then_some("--connect"));
        // --time does not interrupt a transaction that hangs.
        let pgbench = pgbench.timeout(duration + environment.plan.measure.timeout.0);
        Ok(match &self.load {
            Some(load) => pgbench.on_cpus(&load.cpus),
            None => pgbench,
        })
    }

    /// An aborted run still prints a tps line, so only exit status 0 counts.
    fn finish(&self, pgbench: Launch) -> Result<Summary> {
        let shorten = |error| self.environment.scripts.shorten_paths(self.job, &error);
        Summary::parse(&pgbench.run("run pgbench").map_err(shorten)?)
    }

    /// Returns the throughput that it saw.
    fn rehearse(&mut self, instance: &Instance<'a>, each: Duration) -> Result<f64> {
        // Only pgbench itself can show how long it takes to connect.
        let connects_much =
            self.job.options.connect || self.job.work.clients > super::MOST_CLIENTS_OF_PGBENCH;
        if let Some(load) = self.load.as_ref().filter(|_| !connects_much) {
            let mut paired = Paired::connect(load, &[instance.node()?.target()]);
            return Ok(paired.measure(&Turns { each, shortest: each, seed: 0 }).remove(0)?.tps());
        }
        let pgbench = self.launch(instance, each)?.arg("--transactions=3");
        let summary = self.finish(pgbench)?;
        self.connecting = Duration::from_secs_f64(summary.connecting_ms / 1e3);
        Ok(summary.tps)
    }

    fn measure(&mut self, instance: &mut Instance<'a>, each: Duration) -> Result<()> {
        let options = &self.job.options;
        let each = long_enough(each, options).max(self.connecting.div_f64(MOST_CONNECTING));
        let duration = Measure::fit(Mode::Isolated, each);
        let logs = self.environment.workspace.scratch.work_folder()?;
        let pgbench = self.launch(instance, duration)?.writes(logs.path()).args([
            format!("--time={}", duration.as_secs()),
            "--log".into(),
            format!("--log-prefix={}/log", logs.path().display()),
            format!("--sampling-rate={}", self.sampling_rate),
        ]);
        let pgbench = pgbench
            .args((duration.as_secs() > 1).then_some("--progress=1"))
            .args(options.rate.map(|rate| format!("--rate={rate}")))
            .args(
                options
                    .latency_limit
                    .map(|it| format!("--latency-limit={}", it.as_secs_f64() * 1e3)),
            );
        instance.begin_timing(Backends::Passing);
        let ticks_before = Process::current().reaped_ticks();
        self.runs.push(self.finish(pgbench)?);
        self.client_cpu += TICK * (Process::current().reaped_ticks() - ticks_before) as u32;
        instance.end_timing();
        pgbench_output::read_logs(logs.path(), &mut self.latencies_us)
    }
}

impl<'a> Action<'a> for Pgbench<'a> {
    fn warm_up(&mut self, instances: &mut [Instance<'a>], each: Duration) {
        // Every launch counts from the start again, so only a reset could make room for a second.
        if self.job.counts_in_variables() && self.job.work.reset.is_empty() {
            return;
        }
        if let Some(tps) = instances[0].exercise(|instance| self.rehearse(instance, each)) {
            let tps = self.job.options.rate.map_or(tps, |rate| rate.min(tps));
            // A power of ten, so that variants of like speed log alike.
            self.sampling_rate = 10f64.powf((LOGGED_PER_SECOND / tps).log10().round()).min(1.0);
        }
    }

    fn run(&mut self, instances: &mut [Instance<'a>], each: Duration, _: Seed) {
        instances[0].exercise(|instance| self.measure(instance, each));
    }

    fn tally(&self, _: usize) -> Option<Tally> {
        let sum = |count: fn(&Summary) -> u64| self.runs.iter().map(count).sum::<u64>();
        let (transactions, skipped) = (sum(|run| run.transactions), sum(|run| run.skipped));
        let seconds: f64 = self.runs.iter().map(|run| run.transactions as f64 / run.tps).sum();
        let logged = &self.latencies_us;
        let throughput = Throughput {
            tps: transactions as f64 / seconds,
            mean_ms: if logged.is_empty() { f64::NAN } else { logged.mean() / 1e3 },
            latencies: logged.len(),
            quantile_ms: |quantile| {
                logged.median_equivalent(logged.value_at_quantile(quantile)) as f64 / 1e3
            },
            late: (sum(|run| run.late) + skipped) as f64 / (transactions + skipped) as f64,
        };
        (transactions > 0).then(|| Tally {
            samples: throughput.samples(&self.job.options),
            transactions,
            failed: sum(|run| run.failed),
            client_share: self.client_cpu.as_secs_f64() / seconds / self.job.threads as f64,
            seconds: self.runs.iter().flat_map(|run| &run.seconds).copied().collect(),
        })
    }
}
