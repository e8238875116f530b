//! The screener that runs on real PostgreSQL.

use super::data::Datasets;
use super::environment::Environment;
use super::instance::InstancePlan;
use super::job::Job;
use super::method::Method;
use super::programs::Programs;
use super::sharing::Prepared;
use super::steps::Steps;
use super::trial::Running;
use super::{Screener, preflight, reach, regression_tests, survey, trial};
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::reach::Reach;
use patchbench_model::screening::RegressionTests;
use patchbench_model::{Layouts, Measure, Outcome};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// Starting the nodes takes longer than this, so a longer trial would choose little better for its time.
const TRIAL: Duration = Duration::from_millis(40);

pub struct RealScreener<'a, 'd> {
    environment: &'a Environment<'a>,
    jobs: &'a [Job<'a>],
    datasets: &'d mut Datasets<'a>,
    programs: Programs<'a>,
    memory: Vec<u64>,
    prepared: BTreeMap<usize, (Steps, Method)>,
    started: Instant,
}

impl<'a, 'd> RealScreener<'a, 'd> {
    /// Its time counts from `started`.
    pub fn new(
        environment: &'a Environment<'a>,
        jobs: &'a [Job<'a>],
        datasets: &'d mut Datasets<'a>,
        layouts: Layouts,
        started: Instant,
    ) -> Result<Self> {
        Ok(Self {
            started,
            memory: preflight::check_settings(environment, jobs)?,
            programs: Programs::new(environment, jobs, layouts)?,
            prepared: BTreeMap::new(),
            environment,
            jobs,
            datasets,
        })
    }

    fn load(&mut self, cell: usize) -> Result<&'a Job<'a>> {
        let job = &self.jobs[cell];
        if !self.datasets.has(job) {
            self.datasets.load(self.environment, job)?;
        }
        Ok(job)
    }

    fn method(&self, job: &Job, steps: &Steps) -> Method {
        let measure = Measure {
            mode: self.environment.asked_mode(job),
            ..self.environment.plan.measure.clone()
        };
        Method::choose(&measure, job, steps, self.memory[job.cell], &[])
    }
}

impl Screener for RealScreener<'_, '_> {
    fn reach(&mut self, cell: usize) -> Result<Option<Vec<(usize, Reach)>>> {
        let (environment, job) = (self.environment, self.load(cell)?);
        let mut steps = Steps::asked(&job.options, job.repeats_scripts());
        // Only the first execution is sure to do all the work, and this spares it a warm-up.
        steps.restores_each_execution |= !job.repeats_scripts();
        let mode = self.method(job, &steps).mode;
        let counted =
            (0..environment.engines.len()).filter(|it| environment.instrumented[*it].is_some());
        let reaches = counted.map(|variant| {
            let plan = InstancePlan::new(
                environment,
                job,
                *self.datasets.of(job, &[variant]).first()?,
                &steps,
            );
            Some((variant, reach::glance(job, plan, variant, mode).ok()??))
        });
        let reaches = reaches.collect();
        environment.workspace.cancel().check()?;
        Ok(reaches)
    }

    fn regression_tests(
        &mut self,
        seen: &BTreeMap<usize, BTreeSet<usize>>,
        time: Duration,
    ) -> Result<BTreeMap<usize, RegressionTests>> {
        let (environment, started, mut all) = (self.environment, Instant::now(), BTreeMap::new());
        // The latest version matters most, and stands last.
        for (&variant, seen) in seen.iter().rev() {
            let changed =
                environment.engines[variant].info.changed.iter().flat_map(|it| &it.functions);
            let unseen = changed
                .enumerate()
                .filter(|(index, it)| !seen.contains(index) && !it.is_partly_counted);
            let unseen = BTreeSet::from_iter(unseen.map(|(index, _)| index));
            let left = time.saturating_sub(started.elapsed());
            if let Some(instrumented) = &environment.instrumented[variant]
                && !unseen.is_empty()
                && !left.is_zero()
            {
                all.insert(
                    variant,
                    regression_tests::find(environment, (variant, instrumented), &unseen, left)?,
                );
            }
        }
        Ok(all)
    }

    fn screen(&mut self, pass: u32, cell: usize, order: &[usize]) -> Result<Vec<(usize, Outcome)>> {
        let (environment, job) = (self.environment, self.load(cell)?);
        let datasets = self.datasets.of(job, order);
        if !self.prepared.contains_key(&cell) {
            // Without its steps, a statement could be timed doing nothing. A script is only less warm.
            let steps = match job.repeats_scripts() {
                true => Steps::asked(&job.options, true),
                false => survey::run(environment, job, &datasets).0,
            };
            let mut method = self.method(job, &steps);
            method.unpin_if_refused(&environment.workspace.launcher);
            self.prepared.insert(cell, (steps, method));
        }
        // No round has this number, so the luck of a layout is not confirmed along with the cell.
        let round = u32::MAX - pass;
        self.programs.renew(round)?;
        let ((steps, method), seed) =
            (&self.prepared[&cell], Seed(environment.plan.measure.seed).of(round).of(cell));
        let duration = environment.plan.measure.duration.map_or(TRIAL, |asked| asked.0);
        let taken = trial::run(
            environment,
            Prepared { job, method, steps },
            &datasets,
            duration,
            seed,
            &mut Running::default(),
        )?;
        let unloaded = self
            .datasets
            .failures(job, order)
            .into_iter()
            .map(|(variant, it)| (variant, Outcome::Failed(it)));
        let outcomes =
            Vec::from_iter(taken.into_iter().map(|it| (it.variant, it.outcome)).chain(unloaded));
        for (_, outcome) in &outcomes {
            if let Outcome::Failed(failure) = outcome {
                environment.workspace.rule_out_full_disk(failure)?;
            }
        }
        Ok(outcomes)
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}
