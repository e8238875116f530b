//! Carries out a search's orders on this host, one ordinary run each.

use crate::cli::cache::Limit;
use crate::cli::request::Planned;
use crate::cli::terminal::{self, say};
use crate::cli::{disk, run::command_line};
use crate::os::cancel::Cancel;
use crate::os::launcher::Confinement;
use crate::os::{fault, files};
use crate::rounds::recorder::Recorder;
use crate::run::Runner;
use crate::run::journal::Journal;
use crate::source::{self, Sources};
use crate::workspace::cache::Cache;
use anyhow::{Context, Result};
use jiff::Timestamp;
use patchbench_history::{Comparison, Order, Search};
use patchbench_model::blob::sha256;
use patchbench_model::{Event, Plan, RunId, RunResult, Source, Status, limits};
use serde::{Serialize, de::DeserializeOwned};
use std::path::PathBuf;

/// The number is the format of its files.
const FOLDER: &str = "searches-1";
const CHANGES_SHOWN: usize = 3;

pub struct Local {
    planned: Planned,
    cache: Cache,
    cancel: Cancel,
}

impl Local {
    pub fn new(planned: Planned) -> Result<Self> {
        Ok(Self { planned, cache: Cache::from_env()?, cancel: Cancel::on_signals()? })
    }

    pub fn plan(&self) -> &Plan {
        &self.planned.plan
    }

    /// The one that the user gave.
    pub fn title(&self) -> Option<&str> {
        self.planned.spec.title.as_deref()
    }

    /// Each run gets its own, so that its scratch folder is freed when it ends.
    fn runner(&self) -> Result<Runner> {
        let (cache, origin) = (self.cache.clone(), self.planned.origin.clone());
        let (cancel, observer) = (self.cancel.clone(), terminal::observer());
        Runner::new(cache, origin, Confinement::Unprivileged, cancel, observer)
    }

    pub fn with_sources<T>(&self, work: impl FnOnce(Sources) -> Result<T>) -> Result<T> {
        work(self.runner()?.sources())
    }

    /// Runs the search to its end, from where the same search last stopped unless `restart` is set.
    pub fn finish<S: Search + Serialize + DeserializeOwned>(
        &self,
        mut search: S,
        restart: bool,
    ) -> Result<S> {
        let key = self.key(&search)?;
        let lock = self.cache.lock_file(&key)?;
        let _lock =
            self.runner()?.builder().locks().exclusive(lock, "the same search elsewhere")?;
        let path = self.cache.folder(FOLDER)?.join(format!("{key}.json"));
        if path.exists() && !restart {
            search = serde_json::from_slice(&files::read(&path)?)
                .with_context(|| format!("{} is damaged; pass --restart", path.display()))?;
            say(match search.next() {
                Some(_) => "going on where this command stopped; --restart begins anew",
                None => "this was measured earlier; --restart measures it anew",
            });
        } else {
            files::remove(&path)?;
        }
        while let Some(order) = search.next() {
            let comparison = self.compare(&order).inspect_err(|_| {
                say("the same command goes on from here");
            })?;
            // Its cause is more likely the workload or the host than a commit, and may be mended.
            let is_false_start = comparison.changes.is_empty() && !path.exists();
            search.record(comparison);
            if !is_false_start {
                files::replace(&path, &serde_json::to_vec(&search)?)?;
            }
        }
        Ok(search)
    }

    /// Stands for the commits, the host and all that shapes a run, however they were named.
    fn key(&self, search: &impl Serialize) -> Result<String> {
        let mut plan = Plan { title: String::new(), ..self.plan().clone() };
        plan.source = Source::Git { address: None, git_ref: None };
        plan.variants.iter_mut().for_each(|variant| variant.name.clear());
        let all = (plan, search, crate::os::host::describe().name);
        Ok(sha256(&serde_json::to_vec(&all)?)[..24].to_owned())
    }

    /// A commit that does not build or run gives a failed comparison. The host's troubles are errors.
    fn compare(&self, order: &Order) -> Result<Comparison> {
        let (plan, now) = (order.plan(self.plan()), Timestamp::now());
        say(&plan.title);
        let (limit, runner) = (Limit::before_run(&self.cache)?, self.runner()?);
        let pin = source::pin(runner.sources(), &plan)?;
        let mut result = RunResult::begin(RunId::new(now, rand::random()), now, None, plan.clone());
        let mut journal = Journal::create(&self.result_path(&result.id)?, &result)?;
        let mut recorder = Recorder::new(&mut result, &mut journal);
        let outcome = runner.run(&plan, &pin, &command_line(std::env::args_os()), &mut recorder);
        recorder
            .record(Event::Finished { status: fault::status(&outcome), at: Timestamp::now() })?;
        journal.close(&result)?;
        if let Err(error) = outcome {
            runner.workspace.rule_out_full_disk(&fault::failure(&error))?;
            if result.status == Status::Interrupted || fault::is_the_hosts(&error) {
                return Err(error);
            }
        }
        // An interrupt also ends a compiler, whose commit would then be taken for broken.
        self.cancel.check()?;
        drop(runner);
        limit.enforce()?;

        let comparison = Comparison::of(&result);
        let differences = comparison.differences();
        let shown =
            if differences.is_empty() { comparison.changes.iter().collect() } else { differences };
        for change in shown.iter().take(CHANGES_SHOWN) {
            say(&format!("  {}: {change}, {}", change.series.cell, change.verdict));
        }
        if let Some(cause) = &comparison.failure {
            say(&format!("  failed: {cause}; see `agent report {}`", result.id));
        }
        Ok(comparison)
    }

    pub fn result_path(&self, id: &RunId) -> Result<PathBuf> {
        Ok(self.cache.folder("results")?.join(format!("{id}.json")))
    }

    pub fn result(&self, id: &RunId) -> Result<RunResult> {
        let bytes = disk::read(&self.result_path(id)?, limits::RESULT_BYTES);
        Ok(RunResult::parse(&bytes.context("a run of this search is gone; pass --restart")?)?)
    }
}
