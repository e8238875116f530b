//! `agent history`.

use super::search::Local;
use crate::cli::request::Request;
use crate::cli::terminal::{printable, say};
use crate::cli::{Exit, print};
use crate::farm::api::Api;
use crate::os::fault::bad_input;
use crate::source::{Sources, commits};
use anyhow::Result;
use patchbench_history::farm::{Follow, NewHistory};
use patchbench_history::{Commit, History, MOST_POINTS, Point};
use patchbench_model::Percent;
use patchbench_model::words::shortened;
use serde_json::json;

const DEFAULT_POINTS: u32 = 10;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agent history --repo ~/postgres --commits master~200..master --workload select-only
  agent history --repo . --commits REL_16_0,REL_17_0,REL_18_0 --workload tpcb

The same command goes on after an interrupt, and prints a finished history again at once.")]
pub struct Args {
    /// A git repository, which is only read, or its address [default: upstream's]
    #[arg(long, value_name = "DIR", help_heading = "What to compare")]
    repo: Option<String>,
    /// A range, or commits with commas between them. The first is the anchor
    #[arg(long, value_name = "A..B", help_heading = "What to compare",
        conflicts_with_all = super::OF_VARIANTS)]
    commits: String,
    /// How many of the commits to measure, evenly spread [default: 10 of a range, all of a list]
    #[arg(long, value_name = "N", help_heading = "What to compare",
        value_parser = clap::value_parser!(u32).range(2..=MOST_POINTS as i64))]
    points: Option<u32>,
    #[command(flatten)]
    request: Request,
    /// Forget what the same command measured earlier
    #[arg(long, help_heading = "How to measure")]
    restart: bool,
    #[arg(long, default_value = "text", value_parser = ["text", "json"], help_heading = "Output")]
    format: String,
    /// A smaller change is no step [default: 2%]
    #[arg(long, value_name = "PERCENT", help_heading = "Output")]
    margin: Option<Percent>,
    /// Chart it on this server, with the token in PATCHBENCH_TOKEN
    #[arg(long, value_name = "URL", env = "PATCHBENCH_SERVER", help_heading = "Output")]
    server: Option<String>,
}

pub fn main(args: &Args) -> Result<Exit> {
    let api =
        args.server.as_deref().filter(|it| !it.is_empty()).map(Api::for_writing).transpose()?;
    let local =
        Local::new(super::template(&args.request, args.repo.as_deref(), "HEAD", args.margin)?)?;
    super::refuse_hunt(local.plan())?;
    let address = super::repository_of(local.plan());
    let (commits, count) = local.with_sources(|sources| chosen(sources, address, &args.commits))?;
    let count = args.points.map_or(count, |points| points as usize);
    let history = History::new(&commits, count, local.plan().measure.margin);
    let history = local.finish(history, args.restart)?;

    let points = history.points();
    print(&match args.format.as_str() {
        "json" => format!("{:#}\n", json!({"patchbench_history": 1, "points": points})),
        _ => printable(&patchbench_history::table(points)),
    })?;
    if let Some(api) = api.filter(|_| points.len() > 1) {
        let range = || format!("History of {}", shortened(&args.commits, 100));
        push(&api, &local, local.title().map_or_else(range, Into::into), points)?;
    }
    let has_failed = |it: &Point| it.comparison.failure.is_some() || it.step_failure.is_some();
    Ok(if points.iter().any(has_failed) { Exit::Failed } else { Exit::Done })
}

/// With how many of them to measure by default.
fn chosen(sources: Sources, address: Option<&str>, text: &str) -> Result<(Vec<Commit>, usize)> {
    let names = Vec::from_iter(text.split(',').map(str::trim).filter(|name| !name.is_empty()));
    match (text.split_once(".."), names.len()) {
        (Some((from, to)), 1) if !from.is_empty() && !to.starts_with('.') => {
            let to = if to.is_empty() { "HEAD" } else { to };
            Ok((commits::range(sources, address, from.trim(), to.trim())?, DEFAULT_POINTS as usize))
        }
        (None, count @ 2..=MOST_POINTS) => Ok((commits::named(sources, address, &names)?, count)),
        _ => Err(bad_input(format!(
            "--commits {text} is neither a range nor a list; write it like A..B or A,B,C"
        ))),
    }
}

/// Its runs go first, since its page links to them. All of it is safe to repeat.
fn push(api: &Api, local: &Local, title: String, points: &[Point]) -> Result<()> {
    for run in points.iter().flat_map(|it| [&it.comparison.run].into_iter().chain(&it.step_run)) {
        api.push(&local.result(run)?)?;
    }
    let id = points[0].comparison.run.clone();
    let stored: Follow =
        api.call("/histories", &NewHistory { id, title, points: points.into() })?;
    say(&format!("chart: {}/follows/{}", api.address(), stored.id));
    Ok(())
}
