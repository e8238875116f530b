//! Each cell's data: loaded once on every variant, and shared by the cells that would load the same.

pub mod access;
mod compare;
mod digest;
mod kept;
pub mod key;
mod loader;
mod repeatable;
mod setup;

use super::environment::Environment;
use super::job::Job;
use crate::build::Builder;
use crate::cluster::dataset::Dataset;
use crate::os::fault;
use crate::os::seed::Seed;
use crate::os::{files, parallel};
use anyhow::Result;
use loader::{Facts, Loader};
use patchbench_model::options::CellOptions;
use patchbench_model::{Failure, Finding, FindingKind};
use repeatable::Chance;
use std::collections::BTreeMap;

type Loaded<'a> = Result<(Dataset<'a>, Facts), Failure>;

pub struct Datasets<'a> {
    builder: Builder<'a>,
    /// They are found by a job's data key, and then by variant.
    loaded: BTreeMap<String, Vec<Loaded<'a>>>,
    /// What loading found, by data key and still without a cell.
    findings: BTreeMap<String, Vec<Finding>>,
    /// Why loads cannot be made repeatable on this host, once that was tried.
    repeatable: Option<Result<(), Failure>>,
}

impl<'a> Datasets<'a> {
    pub fn new(builder: Builder<'a>) -> Self {
        Self { builder, loaded: BTreeMap::new(), findings: BTreeMap::new(), repeatable: None }
    }

    pub fn has(&self, job: &Job) -> bool {
        self.loaded.contains_key(&job.data_key)
    }

    pub fn load(&mut self, environment: &'a Environment<'a>, job: &'a Job<'a>) -> Result<()> {
        let install = || repeatable::install(environment).map_err(|error| fault::failure(&error));
        self.repeatable.get_or_insert_with(install);
        let mut time = jiff::Timestamp::now().as_second();
        if job.options.keep_data {
            time = kept::first_load_time(self.builder, job, time)?;
        }
        let chance = Chance { seed: Seed(environment.plan.measure.seed).of("load"), time };
        let loader = Loader::new(environment, job, chance);
        let loaded = load_all(self.builder, &loader);
        environment.workspace.cancel().check()?;
        let findings = [self.different_data(&loader, &loaded), setup_errors(&loaded)].concat();
        environment.workspace.cancel().check()?;
        files::settle(environment.workspace.scratch.root())?;
        self.findings.insert(job.data_key.clone(), findings);
        self.loaded.insert(job.data_key.clone(), loaded);
        Ok(())
    }

    /// Those of the variants whose data loaded, in the order given.
    pub fn of(&self, job: &Job, variants: &[usize]) -> Vec<(usize, &Dataset<'a>)> {
        let loaded = &self.loaded[&job.data_key];
        variants.iter().filter_map(|it| Some((*it, &loaded[*it].as_ref().ok()?.0))).collect()
    }

    /// Those of the variants whose data did not load, with the cause.
    pub fn failures(&self, job: &Job, variants: &[usize]) -> Vec<(usize, Failure)> {
        let loaded = &self.loaded[&job.data_key];
        variants.iter().filter_map(|it| Some((*it, loaded[*it].as_ref().err()?.clone()))).collect()
    }

    pub fn findings(&self, job: &Job) -> impl Iterator<Item = Finding> {
        self.findings[&job.data_key].iter().map(|it| Finding { cell: Some(job.cell), ..it.clone() })
    }

    fn different_data(&self, loader: &Loader, loaded: &[Loaded]) -> Vec<Finding> {
        if loader.job.options.share_data || !loader.runs_scripts() {
            return Vec::new();
        }
        let digests = parallel::each(loaded.iter().enumerate(), |(variant, loaded)| {
            loaded.as_ref().ok().and_then(|(dataset, facts)| loader.digest(variant, dataset, facts))
        });
        let cause = match &self.repeatable {
            Some(Err(failure)) => format!("; {}", failure.cause),
            _ => String::new(),
        };
        let blamed = compare::blamed_on_setup(loader, &digests).into_iter();
        let finding = |(variant, tables): (usize, Vec<String>)| Finding {
            kind: FindingKind::DataDiffers,
            cell: None,
            variant: Some(variant),
            detail: format!(
                "two loads of the base differ too, in {}{cause}",
                first_few(&tables, ", ")
            ),
        };
        blamed.map(finding).collect()
    }
}

/// Deleting many files can take a minute, which must not come before the report.
impl Drop for Datasets<'_> {
    fn drop(&mut self) {
        self.loaded.values_mut().flatten().flatten().for_each(|(dataset, _)| dataset.leave_files());
    }
}

/// What a report's reader must know about where the data came from.
pub fn condition(job: &Job) -> Option<String> {
    job.options.share_data.then(|| "on copies of data that the base loaded".into())
}

/// Roughly what one variant's data needs, as far as that is known before it is loaded.
pub fn estimated_megabytes(job: &Job) -> u64 {
    const EMPTY_CLUSTER: u64 = 40;
    let scale = job.work.scale.unwrap_or(0) as u64;
    let (tables, wal) = (16 * scale, (14 * scale).min(1024));
    if job.data_is_only_read && !job.options.keep_data {
        tables + 2 * (EMPTY_CLUSTER + wal.min(128))
    } else {
        // The data stands twice on each node, live and saved.
        2 * (EMPTY_CLUSTER + tables + wal) * (1 + job.options.nodes.len() as u64)
    }
}

fn load_all<'a>(builder: Builder, loader: &Loader<'a>) -> Vec<Loaded<'a>> {
    let CellOptions { keep_data, share_data, .. } = loader.job.options;
    let load = |variant| {
        let loaded =
            if keep_data { kept::load(builder, loader, variant) } else { loader.load(variant) };
        loaded.map_err(|error| fault::failure(&error))
    };
    let count = loader.environment.engines.len();
    if !keep_data && !share_data {
        return parallel::each(0..count, load);
    }
    let base = load(0);
    let others = parallel::each(1..count, |variant| match (&base, share_data) {
        (_, false) => load(variant),
        (Err(failure), true) => Err(failure.clone()),
        (Ok(_), true) if keep_data => load(0),
        (Ok((dataset, facts)), true) => match loader.copy(dataset, facts) {
            Ok(copy) => Ok((copy, facts.clone())),
            Err(error) => Err(fault::failure(&error)),
        },
    });
    [base].into_iter().chain(others).collect()
}

/// One finding where all variants met the same errors, and else one for each that met any.
fn setup_errors(loaded: &[Loaded]) -> Vec<Finding> {
    let errors: Vec<_> = (loaded.iter().enumerate())
        .filter_map(|(variant, loaded)| Some((variant, &loaded.as_ref().ok()?.1.errors)))
        .collect();
    let are_alike = errors.windows(2).all(|pair| pair[0].1 == pair[1].1);
    let shown = errors.iter().take(if are_alike { 1 } else { errors.len() });
    let findings =
        shown.filter(|(_, errors)| !errors.is_empty()).map(|(variant, errors)| Finding {
            kind: FindingKind::SetupErrors,
            cell: None,
            variant: (!are_alike).then_some(*variant),
            detail: first_few(errors, "; "),
        });
    findings.collect()
}

fn first_few(items: &[String], separator: &str) -> String {
    const SHOWN: usize = 3;
    let more = (items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN));
    Vec::from_iter(items.iter().take(SHOWN).cloned().chain(more)).join(separator)
}
