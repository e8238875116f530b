//! `agent bisect`.

use super::search::Local;
use crate::cli::request::Request;
use crate::cli::terminal::say;
use crate::cli::{Exit, print};
use crate::os::fault::bad_input;
use crate::source::commits;
use anyhow::{Context, Result};
use jiff::Timestamp;
use patchbench_history::{Bisection, Ending, Outcome};
use patchbench_model::{Percent, RunId, RunResult};
use patchbench_report::{Format, MoreOptions, Options, Report};
use serde_json::{Value, json};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agent bisect --repo ~/postgres --good REL_18_BETA1 --bad master --workload query.sql
  agent bisect --repo . --good HEAD~64 --bad HEAD --workload tpcb --format mail

The same command goes on after an interrupt, and prints a finished search again at once.")]
pub struct Args {
    /// A git repository, which is only read, or its address [default: upstream's]
    #[arg(long, value_name = "DIR", help_heading = "What to compare")]
    repo: Option<String>,
    /// The older commit, also where the newer is faster
    #[arg(long, alias = "old", value_name = "REF", help_heading = "What to compare",
        conflicts_with_all = super::OF_VARIANTS)]
    good: String,
    /// The newer commit
    #[arg(long, alias = "new", value_name = "REF", help_heading = "What to compare")]
    bad: String,
    #[command(flatten)]
    request: Request,
    /// Forget what the same command measured earlier
    #[arg(long, help_heading = "How to measure")]
    restart: bool,
    /// text, markdown, csv, json or mail
    #[arg(long, default_value_t, help_heading = "Output")]
    format: Format,
    /// The ends are "same" once their whole interval lies within this [default: 2%]
    #[arg(long, value_name = "PERCENT", help_heading = "Output")]
    margin: Option<Percent>,
    /// With --format mail: the message to answer
    #[arg(long, value_name = "MESSAGE-ID", help_heading = "Output")]
    in_reply_to: Option<String>,
    /// With --format mail: its subject, such as the thread's
    #[arg(long, help_heading = "Output")]
    subject: Option<String>,
    /// With --format mail: plain text only, without the result and the long scripts
    #[arg(long, help_heading = "Output")]
    no_attachments: bool,
}

pub fn main(args: &Args) -> Result<Exit> {
    let local =
        Local::new(super::template(&args.request, args.repo.as_deref(), &args.bad, args.margin)?)?;
    let options = Options { in_reply_to: args.in_reply_to.clone(), ..Options::default() };
    // A mistyped option is found before the search instead of after it.
    let now = Timestamp::now();
    Report::new(&RunResult::begin(RunId::new(now, 0), now, None, local.plan().clone()), &options)
        .map_err(bad_input)?;

    let address = super::repository_of(local.plan());
    let commits = local.with_sources(|it| commits::range(it, address, &args.good, &args.bad))?;
    let bisection = local.finish(Bisection::new(commits, None), args.restart)?;
    let outcome = bisection.outcome().context("a search that is over has an outcome")?;

    let mut more = MoreOptions::default();
    more.subject = args.subject.as_deref().or(local.title()).map(Into::into);
    more.attach = args.format == Format::Mail && !args.no_attachments;
    let report = outcome.report(&local.result(&outcome.run)?, &options, more)?;
    print(&match args.format {
        Format::Json => json(&report, &bisection, &outcome)?,
        format => report.render(format),
    })?;
    if matches!(args.format, Format::Csv | Format::Json | Format::Mail) {
        report
            .warnings
            .iter()
            .for_each(|it| say(&format!("warning: {} {}", it.message, it.remedy)));
    }
    // The difference may be in a cell that failed.
    let is_unanswered = matches!(outcome.ending, Ending::Failed | Ending::NoDifference);
    Ok(if is_unanswered && outcome.failure.is_some() { Exit::Failed } else { Exit::Done })
}

/// The report of the outcome's run, with more keys.
fn json(report: &Report, bisection: &Bisection, outcome: &Outcome) -> Result<String> {
    let mut document: Value = serde_json::from_str(&report.render(Format::Json))?;
    document["culprit"] = json!(outcome.culprit);
    document["bisection"] = json!(outcome);
    let runs = bisection.comparisons().map(|(from, to, it)| {
        json!({"from": from.id, "to": to.id, "run": it.run, "changes": it.changes, "failure": it.failure})
    });
    document["bisection"]["runs"] = runs.collect();
    Ok(serde_json::to_string_pretty(&document)? + "\n")
}
