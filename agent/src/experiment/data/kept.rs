//! Data that stays in the cache for later runs.

use super::loader::{Facts, Loader};
use crate::build::{Builder, SERVER};
use crate::cluster::dataset::Dataset;
use crate::experiment::job::Job;
use crate::os::files;
use crate::workspace::cache::{Entry, Section};
use anyhow::{Context, Result};
use patchbench_model::Variant;
use patchbench_model::blob::sha256;
use std::path::Path;

const FACTS: &str = "facts.json";
const TIME: &str = "time.json";
/// Raise it whenever the same setup would now leave other files, so that no older data is used.
const LOAD_LOGIC: u32 = 2;

/// When this data was first loaded. A variant that is new in a later run needs the same clock.
pub fn first_load_time(builder: Builder, job: &Job, now: i64) -> Result<i64> {
    let write =
        |folder: &Path| files::write(folder, TIME, now.to_string().as_bytes(), None).map(drop);
    read(&obtain(builder, &job.data_key, write)?, TIME)
}

/// The data as `loaded_by` loads it, now or in an earlier run.
pub fn load<'a>(
    builder: Builder,
    loader: &Loader<'a>,
    loaded_by: usize,
) -> Result<(Dataset<'a>, Facts)> {
    let mut is_new = false;
    let entry = obtain(builder, &describe(loader, loaded_by)?, |folder| {
        is_new = true;
        let facts = loader.load_into(folder, loaded_by)?;
        Dataset::prepare_for_keeping(folder)?;
        files::write(folder, FACTS, &serde_json::to_vec(&facts)?, None).map(drop)
    })?;
    if !is_new && !loader.job.options.share_data {
        let (workload, variant) =
            (loader.job.workload, &loader.environment.plan.variants[loaded_by]);
        builder.observer.log(&format!("{} uses its kept data for {}", variant.name, workload.name));
    }
    let facts: Facts = read(&entry, FACTS)?;
    loader.follow(&facts);
    Ok((Dataset::kept(builder.workspace, entry, facts.database.clone())?, facts))
}

/// All that the loaded files depend on.
fn describe(loader: &Loader, variant: usize) -> Result<String> {
    let environment = loader.environment;
    let engine = &environment.engines[variant];
    let unnamed = Variant {
        name: String::new(),
        follows: None,
        ..environment.plan.variants[variant].clone()
    };
    // Only its program tells whether a prebuilt install has changed, and that is never relinked.
    let program = engine.is_prebuilt();
    let program = program.then(|| files::read(&engine.bin.join(SERVER))).transpose()?;
    Ok(serde_json::to_string(&(
        (LOAD_LOGIC, &loader.job.data_key),
        (loader.chance.seed.0, loader.chance.time, loader.only_reads()),
        (unnamed, &engine.info, program.as_deref().map(sha256)),
    ))?)
}

fn obtain(
    builder: Builder,
    description: &str,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<Entry> {
    let key = &sha256(description.as_bytes())[..32];
    builder.cache.obtain(builder.locks(), &builder.workspace.scratch, Section::Data, key, make)
}

fn read<T: serde::de::DeserializeOwned>(entry: &Entry, name: &str) -> Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&files::read(&entry.path.join(name))?)?);
    parse().with_context(|| format!("the kept data is damaged; delete {}", entry.path.display()))
}
