//! One cell, ready to run: its scripts parsed and its settings complete.

use super::data::{access, key::data_key};
use crate::os::cancel::Cancel;
use crate::os::fault::bad_input;
use crate::os::host;
use anyhow::Result;
use patchbench_driver::{Load, Script, ScriptError};
use patchbench_model::options::{CellOptions, Restore};
use patchbench_model::screening::Screening;
use patchbench_model::spec::Role;
use patchbench_model::value::Axes;
use patchbench_model::workload::{CellWork, Timed};
use patchbench_model::{Measure, Mode, Plan, Protocol, Workload};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// It describes the cell as the base runs it. [`Job::of`] gives any variant's.
pub struct Job<'a> {
    /// Its index among the design's cells.
    pub cell: usize,
    pub workload: &'a Workload,
    pub workload_index: usize,
    pub work: CellWork,
    pub options: CellOptions,
    pub threads: usize,
    pub client: Client,
    /// The background sessions that stay open.
    pub holders: Vec<Load>,
    /// Cells with the same key start from the same data, on every variant.
    pub data_key: String,
    /// No cell with that key seems to write.
    pub data_is_only_read: bool,
    /// Its data is what the base's setup would load.
    pub loads_as_base: bool,
    /// It is alike for all cells of a workload, since it sizes shared memory and each snapshot.
    pub max_connections: usize,
    /// The jobs of the variants whose variables change the cell.
    own: BTreeMap<usize, Job<'a>>,
}

/// The program that can run a cell's timed scripts.
pub enum Client {
    /// Our driver can, though the isolated mode may still give them to pgbench.
    Driver(Load),
    /// Only pgbench can.
    Pgbench { reason: String },
    /// What is timed is no script.
    Absent,
}

impl Client {
    pub fn load(&self) -> Option<&Load> {
        match self {
            Self::Driver(load) => Some(load),
            Self::Pgbench { .. } | Self::Absent => None,
        }
    }

    pub fn why_only_pgbench(&self) -> Option<&String> {
        match self {
            Self::Driver(_) | Self::Absent => None,
            Self::Pgbench { reason } => Some(reason),
        }
    }
}

/// One for each cell of the plan, in order. Fails on a script that nothing could run.
pub fn all<'a>(plan: &'a Plan, cancel: &Cancel) -> Result<Vec<Job<'a>>> {
    let mut jobs = Vec::new();
    for (workload_index, workload) in plan.workloads.iter().enumerate() {
        let versions = Vec::from_iter(plan.variants.iter().map(|it| workload.for_variant(it)));
        let scripts = Scripts { workload, parsed: BTreeMap::new() };
        let mut maker = Maker { measure: &plan.measure, cancel, workload_index, scripts };
        let first = jobs.len();
        for axes in workload.cells() {
            let mut job = maker.job(jobs.len(), &versions[0], &axes)?;
            for (variant, version) in versions.iter().enumerate() {
                if version.spec.variables != versions[0].spec.variables {
                    job.add_own(variant, maker.job(jobs.len(), version, &axes)?)?;
                }
            }
            jobs.push(job);
        }
        let connections =
            jobs[first..].iter().flat_map(Job::versions).map(|it| it.work.connections());
        let max_connections = connections.max().unwrap_or(0) + 20;
        jobs[first..].iter_mut().for_each(|job| job.max_connections = max_connections);
    }
    let writers = jobs.iter().filter(|job| !access::seems_to_only_read(job));
    let written = BTreeSet::from_iter(writers.map(|job| job.data_key.clone()));
    jobs.iter_mut().for_each(|job| job.data_is_only_read = !written.contains(&job.data_key));
    Ok(jobs)
}

/// Those of the plan's jobs that a hunt has chosen, numbered as its narrowed design numbers them.
pub fn chosen<'a>(plan: &'a Plan, cancel: &Cancel, screening: &Screening) -> Result<Vec<Job<'a>>> {
    let mut jobs = all(plan, cancel)?;
    jobs.retain(|job| screening.chosen.contains(&job.cell));
    for (cell, job) in jobs.iter_mut().enumerate() {
        job.cell = cell;
        job.own.values_mut().for_each(|own| own.cell = cell);
    }
    Ok(jobs)
}

/// Makes the jobs of one workload.
struct Maker<'a, 'c> {
    measure: &'a Measure,
    cancel: &'c Cancel,
    workload_index: usize,
    scripts: Scripts<'a>,
}

impl<'a> Maker<'a, '_> {
    /// `version` is the workload with one variant's variables.
    fn job(&mut self, cell: usize, version: &Workload, axes: &Axes) -> Result<Job<'a>> {
        let work = version.work(axes).map_err(bad_input)?;
        let options = version.options(axes).map_err(bad_input)?;
        if options.restore == Restore::Execution && matches!(work.timed, Timed::Scripts(_)) {
            return Err(bad_input(
                "a `script` cannot be restored for each execution; make it a `statement`",
            ));
        }
        let cores = host::cores_among(&self.measure.client_cpus);
        let threads = work.threads.unwrap_or(cores).min(work.clients);
        let load = |scripts, clients, threads, protocol| {
            load(self.measure, &work, self.cancel, scripts, clients, threads, protocol)
        };
        let client = match self.scripts.timed(&work)? {
            Ok(scripts) if scripts.is_empty() => Client::Absent,
            Ok(scripts) => Client::Driver(load(scripts, work.clients, threads, work.protocol)),
            Err(reason) => Client::Pgbench { reason },
        };
        let mut holders = Vec::new();
        for group in &work.background {
            let script = self.scripts.get(&group.script)?;
            if group.holds && group.sessions > 0 {
                let scripts = vec![(script.map_err(bad_input)?, 1)];
                holders.push(load(scripts, group.sessions, 1, Protocol::Simple));
            }
        }
        Ok(Job {
            cell,
            workload: self.scripts.workload,
            workload_index: self.workload_index,
            data_key: data_key(version, &work, &options)?,
            data_is_only_read: false,
            loads_as_base: true,
            max_connections: 0,
            own: BTreeMap::new(),
            threads,
            client,
            holders,
            work,
            options,
        })
    }
}

fn load(
    measure: &Measure,
    work: &CellWork,
    cancel: &Cancel,
    scripts: Vec<(Script, u32)>,
    clients: usize,
    threads: usize,
    protocol: Protocol,
) -> Load {
    Load {
        scripts,
        variables: work.variables.clone(),
        protocol,
        clients,
        threads,
        seed: measure.seed,
        timeout: measure.timeout.0,
        cpus: measure.client_cpus.clone(),
        cancel: cancel.0.clone(),
    }
}

struct Scripts<'a> {
    workload: &'a Workload,
    parsed: BTreeMap<String, Result<Script, String>>,
}

impl Scripts<'_> {
    /// The inner error says why the driver cannot run a valid script.
    fn get(&mut self, name: &str) -> Result<Result<Script, String>> {
        if !self.parsed.contains_key(name) {
            let parsed =
                match Script::parse(name, &self.workload.file(name).map_err(bad_input)?.text()) {
                    Err(error @ ScriptError::Invalid { .. }) => return Err(bad_input(error)),
                    other => other.map_err(|error| error.to_string()),
                };
            self.parsed.insert(name.into(), parsed);
        }
        Ok(self.parsed[name].clone())
    }

    fn timed(&mut self, work: &CellWork) -> Result<Result<Vec<(Script, u32)>, String>> {
        let scripts = work
            .timed
            .weighted()
            .into_iter()
            .map(|(name, weight)| Ok(self.get(name)?.map(|script| (script, weight))));
        match scripts.collect::<Result<Vec<_>>>()?.into_iter().collect() {
            Err(reason) if !matches!(work.timed, Timed::Scripts(_)) => Err(bad_input(format!(
                "{reason}; a `statement` or `query` cannot fall back to pgbench, so use `script`"
            ))),
            scripts => Ok(scripts),
        }
    }
}

impl<'a> Job<'a> {
    /// The cell as this variant runs it.
    pub fn of(&self, variant: usize) -> &Self {
        self.own.get(&variant).unwrap_or(self)
    }

    pub fn differs_for(&self, variant: usize) -> bool {
        self.own.contains_key(&variant)
    }

    fn versions(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.own.values())
    }

    fn add_own(&mut self, variant: usize, mut own: Self) -> Result<()> {
        let manner = |job: &Self| {
            let CellOptions { restore, cache, connect, rate, latency_limit, .. } = job.options;
            (job.work.clients, restore, cache, connect, rate, latency_limit)
        };
        if manner(self) != manner(&own) {
            return Err(bad_input(format!(
                "a variant's variables change how {} is measured, and not only what it runs; use an axis for that",
                self.workload.name
            )));
        }
        // The first line is the base's own key.
        own.loads_as_base = self.data_key.lines().next() == Some(&own.data_key);
        if !own.loads_as_base {
            self.data_key += &format!("\n{variant} {}", own.data_key);
        }
        // All variants must have the same client, or that would be compared too.
        if let Some(reason) = own.client.why_only_pgbench() {
            self.client = Client::Pgbench { reason: reason.clone() };
        }
        self.own.insert(variant, own);
        Ok(())
    }

    /// The action starts from data on which no node runs.
    pub fn starts_stopped(&self) -> bool {
        self.options.stopped || matches!(self.work.timed, Timed::Recovery(_))
    }

    pub fn warm_up(&self, mode: Mode) -> Duration {
        let default = Duration::from_millis(if mode == Mode::Paired { 20 } else { 100 });
        self.workload.spec.warmup.map_or(default, |span| span.0)
    }

    /// They differ at most in how many clients they have, and in how those send their queries.
    pub fn does_the_same_as(&self, other: &Self) -> bool {
        let variables = |job: &Self| {
            let mut variables = job.work.variables.clone();
            variables.retain(|name, _| !matches!(name.as_str(), "clients" | "protocol"));
            variables
        };
        self.work.timed.weighted() == other.work.timed.weighted()
            && self.work.reset == other.work.reset
            && variables(self) == variables(other)
    }

    pub fn has_followers(&self) -> bool {
        self.options.nodes.iter().any(|node| node.role != Role::Plain)
    }

    pub fn is_primary(&self, metric: &str) -> bool {
        self.workload.spec.primary.iter().any(|name| name == metric)
            && !self.workload.has_own_metric(metric)
    }

    pub fn has_busy_background(&self) -> bool {
        self.work.background.iter().any(|group| !group.holds && group.sessions > 0)
    }

    pub fn any_script(&self, holds: fn(&Script) -> bool) -> bool {
        self.versions()
            .filter_map(|job| job.client.load())
            .flat_map(|load| &load.scripts)
            .any(|(script, _)| holds(script))
    }

    /// Whether a client that starts anew would repeat what a counter gave before.
    pub fn counts_in_variables(&self) -> bool {
        self.versions().any(|job| match job.client.load() {
            Some(load) => load.carries_variables(),
            // A script that the driver cannot read can only count in a variable that it was given.
            None => job.work.timed.weighted().into_iter().any(|(name, _)| {
                let text = job.workload.files.get(name).map(|file| file.text()).unwrap_or_default();
                let mut set = text.lines().filter_map(|line| {
                    line.trim_start().strip_prefix("\\set")?.split_whitespace().next()
                });
                set.any(|variable| job.work.variables.contains_key(variable))
            }),
        })
    }

    pub fn repeats_scripts(&self) -> bool {
        matches!(self.work.timed, Timed::Scripts(_))
    }
}
