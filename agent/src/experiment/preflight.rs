//! Finds what would fail the rounds, before they begin.

use super::environment::Environment;
use super::job::Job;
use crate::os::capacity::{self, MB};
use crate::os::fault::{self, bad_input};
use anyhow::{Context, Result, ensure};
use patchbench_model::Plan;
use std::collections::BTreeMap;
use std::path::Path;

/// What needs no build: CPUs, limits and disk.
pub fn check_host(scratch: &Path, plan: &Plan, jobs: &[Job]) -> Result<()> {
    let allowed = crate::os::host::cpus();
    if let Some(cpu) = plan
        .measure
        .client_cpus
        .iter()
        .chain(&plan.measure.server_cpus)
        .find(|cpu| !allowed.contains(cpu))
    {
        return Err(bad_input(format!("cannot pin to CPU {cpu}; this host offers {allowed:?}")));
    }
    let variants = plan.variants.len() as u64;
    let needed =
        jobs.iter().map(|job| job.work.connections()).max().unwrap_or(0) as u64 * variants + 100;
    let (files, processes) = (patchbench_driver::raise_file_limit(), capacity::process_limit());
    ensure!(
        needed <= files,
        "the run needs {needed} open files and {files} are allowed; raise `ulimit -Hn`"
    );
    ensure!(
        needed <= processes,
        "the run needs {needed} processes and {processes} are allowed; raise `ulimit -u`"
    );

    let datasets: BTreeMap<_, _> = jobs.iter().map(|job| (&job.data_key, job)).collect();
    let megabytes: u64 = datasets.into_values().map(super::data::estimated_megabytes).sum();
    capacity::require_disk(
        scratch,
        (variants * (150 + megabytes) + 256).saturating_mul(MB),
        "the run's data",
    )
}

/// Has each variant's node accept its settings. Returns the memory that each cell's nodes need together.
pub fn check_settings(environment: &Environment, jobs: &[Job]) -> Result<Vec<u64>> {
    const PER_CONNECTION: u64 = 2 * MB;
    let (mut known, available) = (BTreeMap::new(), capacity::available_memory());
    let mut totals = vec![0; jobs.len()];
    for (index, variant) in environment.plan.variants.iter().enumerate() {
        for job in jobs {
            let key = (index, environment.config(job, index).settings);
            if !known.contains_key(&key) {
                known.insert(
                    key.clone(),
                    shared_memory(environment, job, index)
                        .with_context(|| format!("variant {}", variant.name))?,
                );
            }
            let needed = known[&key] + PER_CONNECTION * job.work.connections() as u64;
            ensure!(
                needed <= available,
                "variant {} needs about {} MB of memory for {} and {} MB are available; lower shared_buffers or the number of sessions",
                variant.name,
                needed / MB,
                job.workload.name,
                available / MB
            );
            totals[job.cell] += needed;
        }
    }
    Ok(totals)
}

fn shared_memory(environment: &Environment, job: &Job, variant: usize) -> Result<u64> {
    let postgres = environment.config(job, variant).postgres(
        &environment.workspace.launcher,
        environment.templates[variant].0.path(),
        &["-C", "shared_memory_size"],
    );
    let answer = postgres.timeout(environment.plan.measure.timeout.0).run("use these settings");
    environment.workspace.cancel().check()?;
    match answer.map_err(|error| fault::failure(&error).cause) {
        Ok(output) => {
            Ok(output.lines().find_map(|line| line.parse::<u64>().ok()).unwrap_or(0) * MB)
        }
        // PostgreSQL 14 and older cannot tell.
        Err(cause) if cause.contains("shared_memory_size") => Ok(0),
        Err(cause) => {
            let reason = cause.split_once("FATAL:  ").map_or(cause.as_str(), |(_, reason)| reason);
            Err(bad_input(format!(
                "the server refuses its settings: {reason}; correct it, and put a setting that only a patch adds under that variant"
            )))
        }
    }
}
