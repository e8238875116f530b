//! Loads one cell's data on one variant.

use super::digest::Digest;
use super::repeatable::{self, Chance};
use super::{key, setup};
use crate::cluster::dataset::{self, Dataset};
use crate::cluster::{Config, Node};
use crate::experiment::environment::Environment;
use crate::experiment::job::Job;
use crate::experiment::nodes;
use crate::experiment::scripts::Session;
use crate::os::capacity::MB;
use crate::os::fault::bad_input;
use crate::os::files;
use crate::os::removal::WorkFolder;
use anyhow::Result;
use patchbench_model::workload::Timed;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// From this size on, data that is only read is not worth a saved copy.
const LARGE: u64 = 128 * MB;

/// They make what a load stores independent of timing. The spec's own settings come first.
const REPEATABLE_SETTINGS: &[(&str, &str)] =
    &[("autovacuum", "off"), ("max_parallel_workers_per_gather", "0")];

/// Until a commit is flushed, VACUUM cannot mark its rows' pages all-visible. So asynchronous commits
/// would leave each variant another visibility map, and with it other plans.
const FORCED_SETTINGS: &[(&str, &str)] = &[("fsync", "off"), ("synchronous_commit", "local")];

/// A page that was written before the crash needs no replay, and a checkpoint would end the need for any.
const RECOVERY_SETTINGS: &[(&str, &str)] =
    &[("bgwriter_lru_maxpages", "0"), ("checkpoint_timeout", "1d"), ("max_wal_size", "1TB")];

/// A workload that only reads has no use for the WAL files that a load leaves to be recycled.
const READ_ONLY_SETTINGS: &[(&str, &str)] =
    &[("min_wal_size", "32MB"), ("max_wal_size", "64MB"), ("checkpoint_completion_target", "0")];

/// What a load found out, which is kept with the data.
#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub database: String,
    /// The errors that the scripts went on from.
    pub errors: Vec<String>,
    /// The data is large and seems to be only read, so it was read once to set its hint bits.
    pub is_large_and_read_only: bool,
    /// That reading also gave this.
    pub digest: Option<Digest>,
}

#[derive(Clone)]
pub struct Loader<'a> {
    pub environment: &'a Environment<'a>,
    pub job: &'a Job<'a>,
    pub chance: Chance,
    only_reads: bool,
    /// The first load decides for all variants, or a size near the limit could set them apart.
    is_large_and_read_only: Arc<OnceLock<bool>>,
}

impl<'a> Loader<'a> {
    pub fn new(environment: &'a Environment<'a>, job: &'a Job<'a>, chance: Chance) -> Self {
        let only_reads = job.data_is_only_read;
        Self { environment, job, chance, only_reads, is_large_and_read_only: Arc::default() }
    }

    /// Has later loads treat their data as an earlier run's load did.
    pub fn follow(&self, earlier: &Facts) {
        self.is_large_and_read_only.get_or_init(|| earlier.is_large_and_read_only);
    }

    pub fn only_reads(&self) -> bool {
        self.only_reads
    }

    pub fn load(&self, variant: usize) -> Result<(Dataset<'a>, Facts)> {
        let live = self.environment.workspace.scratch.work_folder()?;
        let facts = self.load_into(live.path(), variant)?;
        Ok((self.save(live, &facts, variant)?, facts))
    }

    /// A copy of what the base loaded, for another variant.
    pub fn copy(&self, base: &Dataset, facts: &Facts) -> Result<Dataset<'a>> {
        let workspace = self.environment.workspace;
        let live = workspace.scratch.work_folder()?;
        files::copy_tree(base.folder(), live.path(), workspace.launcher.user(), |_| true)?;
        self.save(live, facts, 0)
    }

    fn save(&self, live: WorkFolder, facts: &Facts, loaded_by: usize) -> Result<Dataset<'a>> {
        let (workspace, database) = (self.environment.workspace, facts.database.clone());
        if !facts.is_large_and_read_only {
            return Dataset::saved(workspace, live, database);
        }
        let loader = self.clone();
        let load_again = move |folder: &Path| loader.load_into(folder, loaded_by).map(drop);
        Dataset::saved_without_tables(workspace, live, database, Box::new(load_again))
    }

    /// Loads into an empty folder with the variant's own server, and leaves that stopped.
    pub fn load_into(&self, folder: &Path, variant: usize) -> Result<Facts> {
        let (environment, job) = (self.environment, self.job.of(variant));
        let data_files = job.work.data_files.iter();
        let data_files =
            data_files.map(|name| Ok((name.as_str(), job.workload.file(name).map_err(bad_input)?)));
        let config = self.config(variant);
        let env = repeatable::env(config.engine, config.env, self.chance);
        let session = dataset::load(
            environment.workspace,
            Config { env: &env, ..config },
            &environment.templates[variant],
            folder,
            &data_files.collect::<Result<Vec<_>>>()?,
            |node| self.fill(node, variant),
        )?;
        if job.work.timed == Timed::AutovacuumPass {
            dataset::add_setting(
                folder,
                environment.workspace.launcher.user(),
                "autovacuum = off",
            )?;
        }
        let decide = || self.only_reads && dataset::size_of_tables(folder) >= LARGE;
        let is_large_and_read_only = *self.is_large_and_read_only.get_or_init(decide);
        let mut digest = None;
        // pgbench vacuums its own tables, which leaves no hint bit to set.
        if is_large_and_read_only && self.runs_scripts() {
            let node = Node::start(environment.workspace, self.config(variant), folder)?;
            digest = Digest::take(&node, self.timeout()).ok();
            node.stop()?;
        }
        let (database, errors) = (session.database, session.errors);
        Ok(Facts { database, errors, is_large_and_read_only, digest })
    }

    fn fill(&self, node: &mut Node, variant: usize) -> Result<Session> {
        let (environment, job, timeout) = (self.environment, self.job.of(variant), self.timeout());
        let template = &environment.templates[variant];
        let further = nodes::Loader::before_setup(environment, job, template, node, timeout)?;
        let mut session = setup::run(&environment.scripts, node, job, self.chance.seed, timeout)?;
        node.use_database(&session.database)?;
        further.after_setup(node)?;
        if matches!(job.work.timed, Timed::Recovery(_)) {
            setup::leave_wal_to_replay(&environment.scripts, &mut session, node, job, timeout)?;
        }
        Ok(session)
    }

    /// Gives nothing where the variant cannot tell, which its probe then reports.
    pub fn digest(&self, variant: usize, dataset: &Dataset, facts: &Facts) -> Option<Digest> {
        if facts.is_large_and_read_only {
            return facts.digest.clone();
        }
        // The next start restores the dead rows that this prunes.
        let node = dataset.start(self.environment.workspace, self.config(variant)).ok()?;
        Digest::take(&node, self.timeout()).ok()
    }

    pub fn runs_scripts(&self) -> bool {
        !key::loading_scripts(self.job.workload, &self.job.work, &self.job.options).is_empty()
    }

    fn config(&self, variant: usize) -> Config<'a> {
        let mut config = self.environment.config(self.job, variant);
        let is_recovery = matches!(self.job.work.timed, Timed::Recovery(_));
        for (name, value) in
            REPEATABLE_SETTINGS.iter().chain(RECOVERY_SETTINGS.iter().filter(|_| is_recovery))
        {
            config.settings.entry((*name).into()).or_insert((*value).into());
        }
        // The standby that would confirm commits is made only after the setup.
        config.settings.remove("synchronous_standby_names");
        let forced = READ_ONLY_SETTINGS.iter().filter(|_| self.only_reads).chain(FORCED_SETTINGS);
        config.settings.extend(forced.map(|(name, value)| ((*name).into(), (*value).into())));
        config
    }

    /// Loading is allowed sixty times as long as a transaction.
    fn timeout(&self) -> Duration {
        self.environment.plan.measure.timeout.0 * 60
    }
}
