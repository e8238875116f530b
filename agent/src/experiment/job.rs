//! One cell, ready to run: its scripts parsed and its settings complete.

use super::data::key::data_key;
use crate::os::cancel::Cancel;
use crate::os::fault::bad_input;
use crate::os::host;
use anyhow::Result;
use patchbench_driver::{Load, Script, ScriptError};
use patchbench_model::options::CellOptions;
use patchbench_model::workload::{CellWork, Timed};
use patchbench_model::{Measure, Plan, Protocol, Variant, Workload};
use std::collections::BTreeMap;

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
    /// Cells with the same key start from the same data.
    pub data_key: String,
    max_connections: usize,
}

/// The program that can run a cell's timed scripts.
pub enum Client {
    /// Our driver can, though the isolated mode may still give them to pgbench.
    Driver(Load),
    /// Only pgbench can.
    Pgbench { reason: String },
}

impl Client {
    pub fn load(&self) -> Option<&Load> {
        match self {
            Self::Driver(load) => Some(load),
            Self::Pgbench { .. } => None,
        }
    }

    pub fn why_only_pgbench(&self) -> Option<&String> {
        match self {
            Self::Driver(_) => None,
            Self::Pgbench { reason } => Some(reason),
        }
    }
}

/// One for each cell of the plan, in order. Fails on a script that nothing could run.
pub fn all<'a>(plan: &'a Plan, cancel: &Cancel) -> Result<Vec<Job<'a>>> {
    let mut jobs = Vec::new();
    for (workload_index, workload) in plan.workloads.iter().enumerate() {
        let works = workload
            .cells()
            .iter()
            .map(|axes| workload.work(axes))
            .collect::<Result<Vec<_>, _>>()
            .map_err(bad_input)?;
        // Alike for all cells, since it sizes shared memory and each snapshot.
        let max_connections = works.iter().map(CellWork::connections).max().unwrap_or(0) + 20;
        let mut scripts = Scripts { workload, parsed: BTreeMap::new() };
        for (work, axes) in works.into_iter().zip(workload.cells()) {
            let options = workload.options(&axes).map_err(bad_input)?;
            if work.timed.weighted().is_empty() {
                return Err(bad_input("this agent times only scripts, statements and queries"));
            }
            let cores = host::cores_among(&plan.measure.client_cpus);
            let threads = work.threads.unwrap_or(cores).min(work.clients);
            let load = |scripts, clients, threads, protocol| {
                load(&plan.measure, &work, cancel, scripts, clients, threads, protocol)
            };
            let client = match scripts.timed(&work)? {
                Ok(scripts) => Client::Driver(load(scripts, work.clients, threads, work.protocol)),
                Err(reason) => Client::Pgbench { reason },
            };
            let mut holders = Vec::new();
            for group in &work.background {
                let script = scripts.get(&group.script)?;
                if group.holds && group.sessions > 0 {
                    holders.push(load(
                        vec![(script.map_err(bad_input)?, 1)],
                        group.sessions,
                        1,
                        Protocol::Simple,
                    ));
                }
            }
            let data_key = data_key(workload, &work, &options)?;
            jobs.push(Job {
                cell: jobs.len(),
                workload,
                workload_index,
                threads,
                client,
                holders,
                data_key,
                max_connections,
                work,
                options,
            });
        }
    }
    Ok(jobs)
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

impl Job<'_> {
    /// A workload's settings override the base's, and a variant's own override both.
    pub fn settings(&self, base: &Variant, variant: &Variant) -> BTreeMap<String, String> {
        let written = |(name, value): (&String, &patchbench_model::Value)| {
            (name.to_lowercase(), value.to_string())
        };
        let own =
            variant.settings.iter().filter(|(name, value)| base.settings.get(*name) != Some(value));
        let connections = (self.max_connections > 100)
            .then(|| ("max_connections".to_owned(), self.max_connections.to_string()));
        let workload =
            self.work.settings.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
        connections
            .into_iter()
            .chain(base.settings.iter().map(written))
            .chain(workload)
            .chain(own.map(written))
            .collect()
    }

    pub fn has_busy_background(&self) -> bool {
        self.work.background.iter().any(|group| !group.holds && group.sessions > 0)
    }

    pub fn any_script(&self, holds: fn(&Script) -> bool) -> bool {
        self.client
            .load()
            .into_iter()
            .flat_map(|load| &load.scripts)
            .any(|(script, _)| holds(script))
    }

    pub fn repeats_scripts(&self) -> bool {
        matches!(self.work.timed, Timed::Scripts(_))
    }
}
