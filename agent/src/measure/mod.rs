//! The rounds: every open cell once on every variant, until the plan says stop.

mod clients;
mod first_visit;
mod guards;
pub mod job;
mod lab;
mod mode;
pub mod preflight;
mod probe;
mod server;
mod trial;

use crate::build::SERVER;
use crate::build::engine::Engine;
use crate::build::layout::Linker;
use crate::cluster::dataset::Dataset;
use crate::context::Context;
use crate::evidence::logs::Patterns;
use crate::host::load::LoadMeter;
use crate::journal::Recorder;
use crate::seed::Seed;
use crate::{host, parallel};
use anyhow::Result;
use job::Job;
use lab::Lab;
use mode::Method;
use patchbench_model::{
    Event, Failure, Finding, FindingKind, Layouts, Outcome, Plan, Progress, Stop, Trial,
};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// Measures until the plan is satisfied. Rounds that the result already has are not repeated.
pub fn run(
    context: &Context,
    plan: &Plan,
    jobs: &[Job],
    engines: &[Engine],
    layouts: Layouts,
    patterns: &Patterns,
    recorder: &mut Recorder,
) -> Result<()> {
    let _host = host::lock::for_measuring(context)?;
    let lab = Lab::new(context, plan, engines)?;
    let mut rounds = Rounds {
        memory: preflight::check_settings(&lab, jobs)?,
        linker: Linker::new(context, engines, layouts)?,
        lab: &lab,
        jobs,
        patterns,
        spent: Duration::from_secs_f64(recorder.result().measuring_seconds),
        failed: recorder
            .result()
            .trials
            .iter()
            .filter(|trial| matches!(trial.outcome, Outcome::Failed(_)))
            .map(|trial| (trial.cell, trial.variant))
            .collect(),
        recorder,
        datasets: BTreeMap::new(),
        methods: BTreeMap::new(),
        programs: BTreeSet::from([SERVER.to_owned()]),
    };
    rounds.run()
}

struct Rounds<'a, 'r, 's> {
    lab: &'a Lab<'a>,
    jobs: &'a [Job<'a>],
    patterns: &'a Patterns,
    recorder: &'r mut Recorder<'s>,
    linker: Linker,
    /// By cell: what its servers need together.
    memory: Vec<u64>,
    /// By a job's data key, then by variant.
    datasets: BTreeMap<&'a str, Vec<Result<Dataset, Failure>>>,
    /// Of the cells that have been probed.
    methods: BTreeMap<usize, Method>,
    /// Cells and variants that are not tried again.
    failed: BTreeSet<(usize, usize)>,
    /// The server and the modules that it was seen to load.
    programs: BTreeSet<String>,
    spent: Duration,
}

impl<'a> Rounds<'a, '_, '_> {
    fn run(&mut self) -> Result<()> {
        let trials = &self.recorder.result().trials;
        let first = trials.last().map_or(0, |trial| trial.round);
        let mut done: BTreeSet<_> =
            trials.iter().filter(|trial| trial.round == first).map(|trial| trial.cell).collect();
        let mut load = LoadMeter::start();
        for round in first..patchbench_model::limits::ROUNDS {
            let open = self.open_cells(round);
            if open.is_empty() {
                break;
            }
            let mut renewed = BTreeSet::new();
            for cell in open.into_iter().filter(|cell| !done.contains(cell)) {
                self.visit(round, &self.jobs[cell], &mut renewed)?;
            }
            done.clear();
            if load.elapsed() > Duration::from_secs(5) {
                self.check_load(&std::mem::replace(&mut load, LoadMeter::start()))?;
            }
        }
        if load.elapsed() > Duration::from_secs(1) { self.check_load(&load) } else { Ok(()) }
    }

    fn check_load(&mut self, meter: &LoadMeter) -> Result<()> {
        let Some(cores) = meter.foreign_cores() else { return Ok(()) };
        let detail =
            format!("others kept {cores:.1} cores busy for {} s", meter.elapsed().as_secs());
        self.recorder.note(Finding {
            kind: FindingKind::OtherLoad,
            cell: None,
            variant: None,
            detail,
        })
    }

    fn open_cells(&self, round: u32) -> Vec<usize> {
        let mut cells = match self.lab.plan.measure.stop {
            Stop::Rounds(rounds) if round >= rounds => Vec::new(),
            Stop::Precision { budget, .. } if round > 0 && self.spent >= budget.0 => Vec::new(),
            Stop::Precision { precision, .. } if round > 0 => {
                patchbench_report::open_cells(self.recorder.result(), precision)
            }
            _ => (0..self.jobs.len()).collect(),
        };
        cells.retain(|cell| !self.alive(*cell).is_empty());
        cells
    }

    fn alive(&self, cell: usize) -> Vec<usize> {
        (0..self.lab.engines.len())
            .filter(|variant| !self.failed.contains(&(cell, *variant)))
            .collect()
    }

    fn with_data(
        &self,
        job: &Job,
        variants: impl IntoIterator<Item = usize>,
    ) -> Vec<(usize, &Dataset)> {
        let datasets = &self.datasets[job.data_key.as_str()];
        variants
            .into_iter()
            .filter_map(|variant| Some((variant, datasets[variant].as_ref().ok()?)))
            .collect()
    }

    /// `renewed` holds the programs that already have this round's layout.
    fn visit(
        &mut self,
        round: u32,
        job: &'a Job<'a>,
        renewed: &mut BTreeSet<String>,
    ) -> Result<()> {
        let failures = if self.methods.contains_key(&job.cell) {
            Vec::new()
        } else {
            self.first_visit(round, job)?
        };
        self.failed.extend(failures.iter().map(|(variant, _)| (job.cell, *variant)));
        self.show(format!("round {}", round + 1), round, job);

        let (started, seed, method) =
            (Instant::now(), Seed(self.lab.plan.measure.seed), self.methods[&job.cell]);
        let stale: Vec<_> = self.programs.difference(renewed).cloned().collect();
        let renew = |(variant, engine)| {
            self.linker.renew(
                self.lab.context,
                engine,
                &stale,
                seed.of("layout").of(round).of(variant),
            )
        };
        parallel::each(self.lab.engines.iter().enumerate(), renew)
            .into_iter()
            .collect::<Result<()>>()?;
        renewed.extend(stale);

        let alive = self.alive(job.cell);
        let order = seed.of("order").of(job.cell).balanced_order(round as usize, alive.len());
        let variants = self.with_data(job, order.into_iter().map(|place| alive[place]));
        let measured = trial::run(self.lab, job, method, &variants, seed.of(round).of(job.cell))?;
        self.spent += started.elapsed();

        let mut outcomes: Vec<_> = failures
            .into_iter()
            .map(|(variant, failure)| (variant, Outcome::Failed(failure)))
            .collect();
        for measured in measured {
            measured.findings.into_iter().try_for_each(|finding| self.recorder.note(finding))?;
            outcomes.push((measured.variant, measured.outcome));
        }
        for (variant, outcome) in &outcomes {
            if let Outcome::Failed(failure) = outcome {
                self.failed.insert((job.cell, *variant));
                let design = &self.recorder.result().design;
                self.lab.context.observer.log(&format!(
                    "{} failed on {}: {}",
                    design.variants[*variant], design.cells[job.cell], failure.cause
                ));
            }
        }
        let trials = outcomes
            .into_iter()
            .map(|(variant, outcome)| Trial {
                round,
                cell: job.cell,
                variant,
                mode: Some(method.mode),
                outcome,
            })
            .collect();
        self.recorder.record(Event::Trials { trials, measuring_seconds: self.spent.as_secs_f64() })
    }

    fn show(&self, step: String, round: u32, job: &Job) {
        let spent = self.spent.as_secs_f64();
        let (fraction, total) = match self.lab.plan.measure.stop {
            Stop::Precision { budget, .. } => {
                ((spent / budget.0.as_secs_f64()).min(1.0), budget.0.as_secs_f64())
            }
            Stop::Rounds(rounds) => {
                let fraction = (f64::from(round) + job.cell as f64 / self.jobs.len() as f64)
                    / f64::from(rounds);
                (
                    fraction,
                    if fraction > 0.0 {
                        spent / fraction
                    } else {
                        self.lab.plan.estimated_time().as_secs_f64()
                    },
                )
            }
        };
        let cell = Some(self.recorder.result().design.cells[job.cell].to_string());
        self.lab.context.observer.progress(Progress {
            step,
            cell,
            fraction: Some(fraction),
            seconds_left: Some((total - spent).max(0.0) as u64),
        });
    }
}
