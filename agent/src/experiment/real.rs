//! The experiment that runs on real PostgreSQL.

use super::data::{self, Datasets};
use super::environment::Environment;
use super::instance::{Instance, InstancePlan};
use super::job::Job;
use super::method::Method;
use super::programs::Programs;
use super::sharing::{self, Prepared};
use super::steps::Steps;
use super::trial::Running;
use super::{
    Experiment, Measured, Preparation, Stage, Visit, guards, preflight, probe, reach, survey, trial,
};
use crate::os::load::LoadMeter;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::provenance::AppliedSettings;
use patchbench_model::time_series::TimeSeries;
use patchbench_model::{Event, Finding, Layouts, Measure, Mode, Outcome, RunResult};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A trial of fewer seconds has no course worth plotting.
const SHORTEST_SERIES: usize = 3;

pub struct RealExperiment<'a> {
    environment: &'a Environment<'a>,
    jobs: &'a [Job<'a>],
    programs: Programs<'a>,
    datasets: Datasets<'a>,
    /// For each cell, the memory that its nodes need together.
    memory: Vec<u64>,
    /// How each cell is measured, once that is decided.
    methods: BTreeMap<usize, Method>,
    steps: BTreeMap<usize, Steps>,
    round: Option<u32>,
    load: LoadMeter,
}

impl<'a> RealExperiment<'a> {
    /// A resumed run measures the cells of `so_far` on as it began them.
    pub fn new(
        environment: &'a Environment<'a>,
        jobs: &'a [Job<'a>],
        datasets: Datasets<'a>,
        layouts: Layouts,
        so_far: &RunResult,
    ) -> Result<Self> {
        Ok(Self {
            environment,
            jobs,
            memory: preflight::check_settings(environment, jobs)?,
            programs: Programs::new(environment, jobs, layouts)?,
            datasets,
            methods: (0..jobs.len())
                .filter_map(|cell| Some((cell, Method::so_far(so_far, cell)?)))
                .collect(),
            steps: BTreeMap::new(),
            round: None,
            load: LoadMeter::start(),
        })
    }

    fn prepared(&self, Visit { cell, .. }: &Visit) -> Prepared<'_> {
        Prepared { job: &self.jobs[*cell], method: &self.methods[cell], steps: &self.steps[cell] }
    }

    /// The caller says how long it took.
    fn visit<'s>(
        &'s self,
        round: u32,
        visit: &Visit,
        running: &mut Running<'s>,
    ) -> Result<Measured> {
        let (prepared @ Prepared { job, method, .. }, cell) = (self.prepared(visit), visit.cell);
        let duration = self.environment.plan.measure.trial_duration(method.mode);
        let seed = Seed(self.environment.plan.measure.seed).of(round).of(cell);
        let datasets = self.datasets.of(job, &visit.order);
        let (mut outcomes, mut events) = (Vec::new(), Vec::new());
        for trial in trial::run(self.environment, prepared, &datasets, duration, seed, running)? {
            if let Outcome::Failed(failure) = &trial.outcome {
                self.environment.workspace.rule_out_full_disk(failure)?;
            }
            events.extend(trial.findings.into_iter().map(Event::Finding));
            if trial.seconds.len() >= SHORTEST_SERIES {
                let series = TimeSeries::new(round, &trial.seconds);
                events.push(Event::Series { cell, variant: trial.variant, series });
            }
            outcomes.push((trial.variant, trial.outcome));
        }
        Ok(Measured { outcomes, events, mode: method.mode, took: Duration::ZERO })
    }

    /// Profiles a cell that has been measured. A variant for which that fails is left out.
    pub fn profile(&self, cell: usize) -> Result<Vec<Event>> {
        let (environment, job) = (self.environment, &self.jobs[cell]);
        let Some(steps) = self.steps.get(&cell) else { return Ok(Vec::new()) };
        let profile = |(variant, dataset)| {
            let stacks = Instance::with(
                InstancePlan::new(environment, job, (variant, dataset), steps),
                |instance| {
                    let mut action =
                        probe::rehearse(job, Mode::Paired, instance, probe::OBSERVATION)?;
                    probe::record_profile(&mut *action, instance).ok()
                },
            );
            Some(Event::Profile { cell, variant, stacks: stacks.ok()? })
        };
        let variants = Vec::from_iter(0..environment.engines.len());
        let profiles = self.datasets.of(job, &variants).into_iter().filter_map(profile).collect();
        environment.workspace.cancel().check()?;
        Ok(profiles)
    }

    /// A shorter stretch than `least` is too noisy to judge, and is carried over.
    fn other_load(&mut self, least: Duration) -> Vec<Event> {
        if self.load.elapsed() <= least {
            return Vec::new();
        }
        let meter = std::mem::replace(&mut self.load, LoadMeter::start());
        Vec::from_iter(guards::of_host(&meter).map(Event::Finding))
    }
}

impl Experiment for RealExperiment<'_> {
    fn prepare(
        &mut self,
        cell: usize,
        variants: &[usize],
        announce: &mut dyn FnMut(Stage),
    ) -> Result<Preparation> {
        let (environment, job) = (self.environment, &self.jobs[cell]);
        if !self.datasets.has(job) {
            announce(Stage::Preparing("loading data"));
            self.datasets.load(environment, job)?;
        }
        let mut failures = self.datasets.failures(job, variants);

        announce(Stage::Preparing("probing"));
        let datasets = self.datasets.of(job, variants);
        let (steps, seen) = survey::run(environment, job, &datasets);
        let mut healthy = Vec::new();
        for (variant, probed) in probe::run(environment, job, &steps, &datasets)? {
            match probed {
                Ok(probed) => healthy.push(probed),
                Err(failure) => failures.push((variant, failure)),
            }
        }
        for (_, failure) in &failures {
            environment.workspace.rule_out_full_disk(failure)?;
        }
        let pressures: Vec<_> = healthy.iter().map(|probed| probed.pressure).collect();
        let measure = &environment.plan.measure;
        let measure = &Measure { mode: environment.asked_mode(job), ..measure.clone() };
        let choose = || Method::choose(measure, job, &steps, self.memory[cell], &pressures);
        let method = self.methods.entry(cell).or_insert_with(choose);
        let unpinned = method.unpin_if_refused(&environment.workspace.launcher);
        let method = method.clone();

        let mut events = Vec::from_iter(unpinned.map(Event::Finding));
        events.extend(self.datasets.findings(job).map(Event::Finding));
        let finding = |(kind, detail)| Finding { kind, cell: Some(cell), variant: None, detail };
        events.extend(seen.into_iter().map(finding).map(Event::Finding));
        for mut probed in healthy {
            probed.evidence.conditions.extend(data::condition(job));
            let evidence = &mut probed.evidence;
            method.describe(evidence);
            evidence.conditions.extend(environment.client_patches.condition(job, method.mode));
            for data in self.datasets.of(job, &[evidence.variant]) {
                let plan = InstancePlan::new(environment, job, data, &steps);
                probed.findings.extend(reach::add(job, plan, method.mode, evidence)?);
            }
            self.programs.add(probed.evidence.variant, probed.modules);
            let settings = AppliedSettings { shared_cpu: method.shared_cpu, ..probed.settings };
            events.extend(probed.findings.into_iter().map(Event::Finding));
            events.extend([Event::Evidence(Box::new(probed.evidence)), Event::Settings(settings)]);
        }
        events.extend(guards::of_cell(measure, job, method.mode).map(Event::Finding));
        self.steps.insert(cell, steps);
        Ok(Preparation { events, failures })
    }

    fn measure(&mut self, round: u32, visits: &[Visit]) -> Result<Vec<Measured>> {
        let is_new_round = self.round.replace(round).is_some_and(|last| last != round);
        let events =
            if is_new_round { self.other_load(Duration::from_secs(5)) } else { Vec::new() };
        let mut started = Instant::now();
        self.programs.renew(round)?;

        let can_follow = |earlier: &Visit, next: &Visit| {
            sharing::can_follow(self.environment, self.prepared(earlier), self.prepared(next))
        };
        let (mut all, mut running) = (Vec::new(), Running::default());
        for visit in visits.chunk_by(can_follow).take(1).flatten() {
            let measured = self.visit(round, visit, &mut running)?;
            let took = std::mem::replace(&mut started, Instant::now()).elapsed();
            all.push(Measured { took, ..measured });
        }
        drop(running);
        if let Some(last) = all.last_mut() {
            last.took += started.elapsed();
            last.events.extend(events);
        }
        Ok(all)
    }

    fn finish(&mut self) -> Vec<Event> {
        self.other_load(Duration::from_secs(1))
    }
}
