//! `agent run`.

use super::quote::quoted;
use super::report::Presentation;
use super::request::{Purpose, Request};
use super::terminal::{self, say};
use super::{Exit, complain, disk, push};
use crate::farm::api::Api;
use crate::os::fault::{self, bad_input};
use crate::os::files;
use crate::rounds::recorder::Recorder;
use crate::run::journal::Journal;
use crate::run::{Runner, continuation};
use crate::source;
use crate::workspace::cache::Cache;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use patchbench_model::{Event, Outcome, RunId, RunResult, Status, limits};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agent run --variant v3
  agent run --base 18 --patch v3.patch --workload copy --axis rows=10,1000
  agent run --base ~/postgres --branch my-work --workload select-only --control
  agent run --continue last --budget 5m")]
pub struct Args {
    #[command(flatten)]
    request: Request,
    /// Add rounds to this result: a file, `last` or the start of an id. --budget and --rounds say how much more
    #[arg(long = "continue", value_name = "RESULT", help_heading = "How to measure")]
    earlier: Option<String>,
    /// The result file; by default under the cache, or the file that is continued
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
    /// Upload the result here, with the token in PATCHBENCH_TOKEN
    #[arg(long, value_name = "URL", env = "PATCHBENCH_SERVER", help_heading = "Output")]
    server: Option<String>,
    #[command(flatten)]
    presentation: Presentation,
}

pub const REVIEW_EXAMPLES: &str = "Examples:
  agent review --base 18 --patch v3.patch
  agent review --base 18 --patch thread.mbox --workload authors.sql
  agent review --base ~/postgres --branch my-work --budget 15m";

impl Args {
    pub fn into_review(mut self) -> Self {
        self.request.purpose = Purpose::Review;
        self
    }
}

/// An unfinished result, with the folder that its paths are relative to and the file that the user chose for it.
struct Start {
    result: RunResult,
    origin: PathBuf,
    out: Option<PathBuf>,
}

impl Start {
    fn anew(args: &Args) -> Result<Self> {
        let mut planned = args.request.plan()?;
        let measure = &mut planned.plan.measure;
        measure.margin = args.presentation.margin.unwrap_or(measure.margin);
        measure.reference.clone_from(&args.presentation.reference);
        let result = super::versions::begin(&planned)?;
        Ok(Self { result, origin: planned.origin, out: args.out.clone() })
    }

    fn from_earlier(args: &Args, name: &str) -> Result<Self> {
        let (more, path) = (args.request.more()?, super::results::path(name)?);
        let is_running =
            bad_input(format!("{name} is still being measured; wait for that run's end"));
        ensure!(!Journal::is_in_use(&path), is_running);
        let result = continuation::extend(super::report::read_result(name)?, more)?;
        let results = Cache::from_env()?.folder("results")?.canonicalize()?;
        let is_own_file = |path: &PathBuf| {
            path.canonicalize().is_ok_and(|it| it.is_file() && !it.starts_with(&results))
        };
        let out = args.out.clone().or(Some(path).filter(is_own_file));
        Ok(Self { result, origin: std::env::current_dir()?, out })
    }
}

pub fn main(args: &Args) -> Result<Exit> {
    let api = args
        .server
        .as_deref()
        .filter(|address| !address.is_empty())
        .map(Api::for_writing)
        .transpose()?;
    let Start { mut result, origin, out } = match &args.earlier {
        Some(name) => Start::from_earlier(args, name)?,
        None => Start::anew(args)?,
    };
    args.presentation.check(&result)?;
    let plan = result.plan.clone().context("a run has a plan")?;

    let runner = terminal::runner(origin)?;
    let cache_limit = super::cache::Limit::before_run(&runner.cache)?;
    continuation::check(&runner, &result)?;
    let (pin, command) = match &result.provenance {
        Some(earlier) => (earlier.pin.clone(), earlier.command.clone()),
        None => (source::pin(runner.sources(), &plan)?, command_line(std::env::args_os())),
    };
    let (path, trials_before) =
        (result_path(&runner, out.as_deref(), &result.id)?, result.trials.len());
    let mut journal =
        Journal::create(&path, &result).map_err(|error| bad_input(format!("{error:#}")))?;
    runner.observer.log(&format!("result: {}", path.display()));
    let mut recorder = Recorder::new(&mut result, &mut journal);
    let outcome = runner.run(&plan, &pin, &command, &mut recorder);
    let outcome = outcome.or_else(|error| {
        if fault::is_the_hosts(&error) {
            runner.workspace.rule_out_full_disk(&fault::failure(&error))?;
        }
        Err(error)
    });
    let finished =
        recorder.record(Event::Finished { status: fault::status(&outcome), at: Timestamp::now() });
    let saved = finished.and_then(|()| {
        // Another run may have been given the same file meanwhile.
        keep_other_result(&runner, &path, &result.id)?;
        journal.close(&result)?;
        // Or `agent report last` would show an earlier run.
        let copy = |_| files::replace(&in_cache(&runner, &result.id)?, &result.to_json());
        out.as_ref().map_or(Ok(()), copy)
    });
    // Its scratch folder is deleted last, since that can take long.
    let Runner { workspace: _workspace, observer, .. } = runner;
    drop(observer);

    let is_worth_pushing =
        result.status != Status::Interrupted && !outcome.as_ref().is_err_and(fault::is_bad_input);
    let pushed =
        api.filter(|_| is_worth_pushing).map(|api| push::push(&api, &result, &path)).transpose();
    let shown = match result.trials.is_empty() {
        true => Ok(Exit::Failed),
        false => args.presentation.show(&result, pushed.as_ref().ok().cloned().flatten()),
    };
    let errors = [outcome.err(), saved.err(), pushed.err()];
    let exits: Vec<_> = errors.iter().flatten().map(complain).collect();
    let mut outcomes = result.trials.iter().map(|trial| &trial.outcome);
    if let Some(Outcome::Failed(failure)) = outcomes.find(|it| matches!(it, Outcome::Failed(_))) {
        say(&format!("error: a trial failed: {}", failure.cause));
    }
    say_next_steps(&result, &path, trials_before);
    if let Err(error) = cache_limit.enforce() {
        say(&format!("warning: the cache was not trimmed: {error:#}"));
    }
    shown.map(|exit| exits.first().copied().unwrap_or(exit))
}

fn say_next_steps(result: &RunResult, path: &Path, trials_before: usize) {
    let path = quoted(&path.to_string_lossy());
    if result.trials.is_empty() && result.screening().is_some() {
        let cells = Vec::from_iter(result.design.cells.iter().map(ToString::to_string));
        say(&format!(
            "screening chose these cells, which have no verdict yet: {}",
            cells.join("; ")
        ));
    } else if result.trials.is_empty() {
        return;
    } else {
        say(&format!("to see it again: agent report {path}"));
    }
    if result.status == Status::Interrupted {
        say(&format!("to go on: agent run --continue {path}"));
    } else if result.status == Status::Done && result.trials.len() == trials_before {
        say(
            "note: no cell needed more rounds; to narrow the intervals, pass --rounds or a finer --precision",
        );
    }
}

fn result_path(runner: &Runner, chosen: Option<&Path>, id: &RunId) -> Result<PathBuf> {
    let Some(path) = chosen else { return in_cache(runner, id) };
    keep_other_result(runner, path, id)?;
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    Ok(path.into())
}

fn in_cache(runner: &Runner, id: &RunId) -> Result<PathBuf> {
    Ok(runner.cache.folder("results")?.join(format!("{id}.json")))
}

/// Another run's result at `path` is copied to the cache, and any other file is left alone.
fn keep_other_result(runner: &Runner, path: &Path, own: &RunId) -> Result<()> {
    if !path.exists() {
        return Ok(());
    }
    let in_the_way = |what: &str| {
        bad_input(format!("{} exists and is {what}; give --out another name", path.display()))
    };
    ensure!(path.is_file(), in_the_way("not a result"));
    let bytes = disk::read(path, limits::RESULT_BYTES)?;
    if bytes.is_empty() {
        return Ok(());
    }
    let id = RunResult::parse(&bytes).map_err(|_| in_the_way("not a result"))?.id;
    if id != *own {
        let kept = in_cache(runner, &id)?;
        ensure!(path.canonicalize()? != kept, in_the_way("where the cache keeps another run"));
        files::replace(&kept, &bytes)?;
        runner.observer.log(&format!("the earlier result is now {}", kept.display()));
    }
    Ok(())
}

/// The command that repeats the run, less where its output went.
pub fn command_line(args: impl Iterator<Item = std::ffi::OsString>) -> String {
    let mut args = args.skip(1).map(|arg| arg.to_string_lossy().into_owned());
    let mut words = vec!["agent".to_owned()];
    while let Some(arg) = args.next() {
        match arg.split('=').next() {
            Some(
                "--out" | "--server" | "--format" | "--flame-graphs" | "--in-reply-to"
                | "--subject",
            ) => drop((!arg.contains('=')).then(|| args.next())),
            _ => words.push(quoted(&arg)),
        }
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_repeat_command_keeps_only_what_shapes_the_run() {
        let args = [
            "/bin/agent",
            "run",
            "--out",
            "r.json",
            "--patch",
            "my fix.patch",
            "--server=http://x",
            "--axis",
            "rows=10,100",
        ];
        assert_eq!(
            super::command_line(args.into_iter().map(Into::into)),
            "agent run --patch 'my fix.patch' --axis rows=10,100"
        );
    }
}
