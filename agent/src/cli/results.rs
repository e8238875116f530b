//! `agent results`, and the names by which other commands take past runs.

use super::terminal::{printable, say};
use super::{Exit, disk, print};
use crate::os::fault::bad_input;
use crate::workspace::cache::Cache;
use anyhow::Result;
use patchbench_model::{RunResult, limits};
use patchbench_report::{Options, Report};
use std::path::{Path, PathBuf};

const LAST: &str = "last";
/// Ids begin with their time, so shorter starts would fit most runs.
const SHORTEST_ID: usize = 6;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  agent results\n  agent report last --format mail")]
pub struct Args {
    /// How many to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

pub fn main(args: &Args) -> Result<Exit> {
    let paths = newest_first()?;
    let entries = paths.iter().take(args.limit).map(|path| {
        let text = describe(path).unwrap_or_else(|error| format!("cannot be read: {error:#}"));
        format!("{}  {text}\n", name_of(path))
    });
    let exit = print(&printable(&String::from_iter(entries)))?;
    if paths.is_empty() {
        say("there are no results yet; `agent run` makes one");
    } else if paths.len() > args.limit {
        say(&format!("to see all: agent results --limit {}", paths.len()));
    }
    Ok(exit)
}

fn describe(path: &Path) -> Result<String> {
    let result = RunResult::parse(&disk::read(path, limits::RESULT_BYTES)?)?;
    let Report { title, summary, .. } = Report::new(&result, &Options::default())?;
    Ok(format!("{}  {title}\n    {summary}", result.started.strftime("%Y-%m-%d %H:%M UTC")))
}

/// The file that `name` stands for: itself, or else the result that `last` or an id's start names.
pub fn path(name: &str) -> Result<PathBuf> {
    let is_id = name.len() >= SHORTEST_ID
        && name.split('-').next().is_some_and(|id| id.bytes().all(|it| it.is_ascii_hexdigit()));
    if Path::new(name).exists() || name.contains(['/', '.']) || !(is_id || name == LAST) {
        return Ok(name.into());
    }
    let mut paths = newest_first()?;
    match name {
        LAST => paths.truncate(1),
        start => paths.retain(|path| name_of(path).starts_with(start)),
    }
    match &paths[..] {
        [path] => Ok(path.clone()),
        [] => Err(bad_input(format!("there is no file or past run `{name}`; see `agent results`"))),
        _ => Err(bad_input(format!(
            "the ids of {} runs start with {name}; take a longer one from `agent results`",
            paths.len()
        ))),
    }
}

fn newest_first() -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(Cache::from_env()?.folder("results")?)?.flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
    paths.sort_by(|this, that| that.cmp(this));
    Ok(paths)
}

fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
