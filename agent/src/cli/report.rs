//! `agent report`, and the flags that `agent run` shares with it.

use super::terminal::{self, say};
use super::{Exit, disk, print};
use crate::farm::api::Api;
use crate::os::fault::bad_input;
use crate::os::files;
use anyhow::Result;
use patchbench_intake::csv;
use patchbench_intake::is_web;
use patchbench_model::{Better, Evidence, Percent, RunResult, limits};
use patchbench_report::{Format, MoreOptions, Options, Report, Style, Verdict, flame};
use std::path::{Path, PathBuf};

/// A file of carelessly typed labels has a note for each.
const MOST_NOTES: usize = 20;
const LARGE_MAIL_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agent report result.json --reference v1 --intervals
  agent report http://127.0.0.1:8080/runs/ID --format mail
  agent report master.log patched.log
  agent report loop.csv --columns variant,clients,value")]
pub struct Args {
    /// A result file, `last`, the start of a past run's id, a run's URL, or files of samples: tables, or what
    /// pgbench or hyperfine wrote. Several files are one for each variant, the base's first; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    #[command(flatten)]
    presentation: Presentation,
    /// The column that names the variant [default: variant]
    #[arg(long, value_name = "NAME", help_heading = "Reading a CSV")]
    variant_column: Option<String>,
    /// The variants' columns, the base's first, in a table with one for each
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Reading a CSV")]
    variant_columns: Vec<String>,
    /// The column with the samples [default: value]
    #[arg(long, value_name = "NAME", help_heading = "Reading a CSV")]
    value_column: Option<String>,
    /// The column that pairs samples [default: round]
    #[arg(long, value_name = "NAME", help_heading = "Reading a CSV")]
    round_column: Option<String>,
    /// A column that is not an axis; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Reading a CSV")]
    ignore_column: Vec<String>,
    /// The columns' names, for a file with no header
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', help_heading = "Reading a CSV")]
    columns: Vec<String>,
    /// higher or lower; by default what the name or unit of the values says
    #[arg(long, help_heading = "Reading a CSV")]
    better: Option<Better>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Presentation {
    /// text, markdown, csv, json or mail
    #[arg(long, default_value_t)]
    format: Format,
    /// matrix, versions or diff; the default suits the data
    #[arg(long)]
    style: Option<Style>,
    /// The variant that the others are compared with; by default the base
    #[arg(long, value_name = "NAME")]
    pub reference: Option<String>,
    /// Show this metric, such as p99, instead of the main ones
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// The axes that run down the table
    #[arg(long, value_name = "AXES", value_delimiter = ',')]
    row_axes: Vec<String>,
    /// The axes that run across it
    #[arg(long, value_name = "AXES", value_delimiter = ',')]
    column_axes: Vec<String>,
    /// Add the bounds of every ratio, and not only of the unclear ones
    #[arg(long)]
    intervals: bool,
    /// Give each cell a row, with the worst first
    #[arg(long)]
    worst_first: bool,
    /// Give each cell a row, and show only those that changed or failed
    #[arg(long)]
    changed_only: bool,
    /// Add each table's geometric mean, with its interval
    #[arg(long)]
    mean: bool,
    /// Add CPU time, WAL, I/O, waits, memory and differing plans
    #[arg(long)]
    evidence: bool,
    /// A cell is "same" once its whole interval lies within this [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    pub margin: Option<Percent>,
    /// With --format mail: the message to answer
    #[arg(long, value_name = "MESSAGE-ID")]
    in_reply_to: Option<String>,
    /// With --format mail: its subject, such as the thread's
    #[arg(long)]
    subject: Option<String>,
    /// With --format mail: plain text only, without the result and the long scripts
    #[arg(long)]
    no_attachments: bool,
    /// Write a profiled run's flame graphs into this folder
    #[arg(long, value_name = "DIR")]
    flame_graphs: Option<PathBuf>,
    /// Exit with status 3 where a cell is slower
    #[arg(long, value_name = "VERDICT", value_parser = ["slower"])]
    fail_on: Option<String>,
}

pub fn main(args: &Args) -> Result<Exit> {
    let result = result_of(args)?;
    if args.presentation.flame_graphs.is_some() {
        profiles(&result)?;
    }
    let link = args.files.first().filter(|name| is_web(name)).cloned();
    let exit = args.presentation.show(&result, link)?;
    // Reporting on a failed run succeeds, unless it serves as a gate.
    Ok(if args.presentation.fail_on.is_some() { exit } else { Exit::Done })
}

fn result_of(args: &Args) -> Result<RunResult> {
    let mut contents = Vec::new();
    for name in &args.files {
        if name.ends_with(".toml") {
            let message = format!("{name} is a spec, not a result; measure it with `agent run`");
            return Err(bad_input(message));
        }
        let bytes = read(name)?;
        if csv::holds_samples(&bytes) {
            contents.push(bytes);
            continue;
        }
        let result = parse(name, &bytes)?;
        let message = format!("{name} is the result of a whole run; report on it alone");
        return if args.files.len() == 1 { Ok(result) } else { Err(bad_input(message)) };
    }
    let options = csv::Options {
        variant_column: args.variant_column.clone(),
        variant_columns: args.variant_columns.clone(),
        value_column: args.value_column.clone(),
        round_column: args.round_column.clone(),
        ignore_columns: args.ignore_column.clone(),
        columns: args.columns.clone(),
        better: args.better,
    };
    let files: Vec<_> = args.files.iter().zip(&contents).map(|(a, b)| (&**a, &**b)).collect();
    let (result, notes) = csv::read_files(&files, &options)?;
    notes.iter().take(MOST_NOTES).for_each(|note| say(&format!("note: {note}")));
    Ok(result)
}

pub fn read_result(name: &str) -> Result<RunResult> {
    parse(name, &read(name)?)
}

fn read(name: &str) -> Result<Vec<u8>> {
    if is_web(name) {
        Api::result_at(name)
    } else {
        disk::read(&super::results::path(name)?, limits::RESULT_BYTES)
    }
}

fn parse(name: &str, bytes: &[u8]) -> Result<RunResult> {
    RunResult::parse(bytes).map_err(|error| bad_input(format!("{name}: {error}")))
}

impl Presentation {
    fn options(&self, link: Option<String>) -> Options {
        Options {
            style: self.style,
            reference: self.reference.clone(),
            metric: self.metric.clone(),
            rows: self.row_axes.clone(),
            columns: self.column_axes.clone(),
            intervals: self.intervals,
            evidence: self.evidence,
            margin: self.margin,
            link,
            in_reply_to: self.in_reply_to.clone(),
        }
    }

    fn more_options(&self) -> MoreOptions {
        let mut more = MoreOptions::default();
        more.subject.clone_from(&self.subject);
        more.attach = self.format == Format::Mail && !self.no_attachments;
        more.worst_first = self.worst_first;
        more.changed_only = self.changed_only;
        more.mean = self.mean;
        more
    }

    /// Finds a mistyped name before the run instead of after it.
    pub fn check(&self, empty: &RunResult) -> Result<()> {
        let mut options = self.options(None);
        // The base may yet be named after its version.
        if empty.plan.as_ref().is_some_and(|plan| plan.name_base_by_version) {
            options
                .reference
                .take_if(|name| name.starts_with(|first: char| first.is_ascii_digit()));
        }
        Report::new(empty, &options).map(drop).map_err(bad_input)
    }

    pub fn show(&self, result: &RunResult, link: Option<String>) -> Result<Exit> {
        let report =
            Report::with(result, &self.options(link), &self.more_options()).map_err(bad_input)?;
        for (flag, value) in [("--in-reply-to", &self.in_reply_to), ("--subject", &self.subject)] {
            if value.is_some() && self.format != Format::Mail {
                say(&format!("warning: {flag} does nothing without --format mail"));
            }
        }
        let text = report.render(self.format);
        print(&text)?;
        if self.format == Format::Mail && text.len() > LARGE_MAIL_BYTES {
            let size = limits::size(LARGE_MAIL_BYTES);
            say(&format!(
                "warning: the mail is larger than {size}; if the list refuses it, pass --no-attachments"
            ));
        }
        // A program may be reading the report, and a mail leaves the advice out.
        if matches!(self.format, Format::Csv | Format::Json | Format::Mail)
            || !terminal::has_one_reader()
        {
            report.warnings.iter().for_each(|warning| {
                say(&format!("warning: {} {}", warning.message, warning.remedy))
            });
        }
        if let Some(folder) = &self.flame_graphs {
            write_flame_graphs(result, self.reference.as_deref(), folder)?;
        } else if profiles(result).is_ok() {
            say("for the flame graphs, report with: --flame-graphs DIR");
        }
        Ok(match (self.fail_on.is_some() && report.any(Verdict::Slower), result.has_failures()) {
            (true, _) => Exit::Slower,
            (_, true) => Exit::Failed,
            _ => Exit::Done,
        })
    }
}

fn profiles(result: &RunResult) -> Result<Vec<&Evidence>> {
    let profiles = Vec::from_iter(result.evidence.iter().filter(|it| !it.profile.is_empty()));
    let none = || bad_input("this run has no profiles to draw; measure with --profile");
    Some(profiles).filter(|profiles| !profiles.is_empty()).ok_or_else(none)
}

fn write_flame_graphs(result: &RunResult, reference: Option<&str>, folder: &Path) -> Result<()> {
    let design = &result.design;
    let reference =
        design.variants.iter().position(|name| Some(name.as_str()) == reference).unwrap_or(0);
    let profiles = profiles(result)?;
    std::fs::create_dir_all(folder)?;
    let write = |title: &str, svg: String| {
        let name: String = title
            .chars()
            .map(|it| if it.is_alphanumeric() || "=._".contains(it) { it } else { '-' })
            .collect();
        files::replace(
            &folder.join(format!("{}.svg", &name[..name.floor_char_boundary(240)])),
            svg.as_bytes(),
        )
    };
    for after in &profiles {
        let title = format!("{} {}", design.cells[after.cell], design.variants[after.variant]);
        write(&title, flame::graph(&title, &after.profile))?;
        if let Some(before) = profiles.iter().find(|before| {
            (before.cell, before.variant) == (after.cell, reference) && after.variant != reference
        }) {
            let title = format!("{title} against {}", design.variants[reference]);
            write(&title, flame::differential(&title, &before.profile, &after.profile))?;
        }
    }
    say(&format!("flame graphs: {}", folder.display()));
    Ok(())
}
