//! The command line. Results go to standard output, all else to standard error.

mod base;
mod cache;
mod cancel;
mod check;
mod commits;
mod completions;
mod disk;
mod doctor;
mod init;
mod push;
mod quote;
mod report;
mod request;
mod results;
mod run;
mod shell;
mod submit;
mod terminal;
mod versions;
mod work;

use crate::os::fault;
use anyhow::Result;
use clap::{Parser, Subcommand};
use std::io::Write;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  agent review --base 18 --patch v3.patch                find its best and worst case
  agent run --base 18 --patch v3.patch --workload copy   compare, with no spec
  agent run --base 18 --patch thread.mbox --workload tpcb   every version in a mailbox
  agent init && agent run                                the same from bench.toml
  agent report result.json --format mail                 a message for the list
  agent report samples.csv                               your own script's numbers

Exit status: 0 done, 1 the run or part of it failed, 2 bad usage or input,
3 a cell is slower under --fail-on slower.

Environment: PATCHBENCH_CACHE, PATCHBENCH_SERVER, PATCHBENCH_TOKEN.";

/// Is this PostgreSQL patch faster, where, and how sure are we?
#[derive(Parser)]
#[command(name = "agent", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find what a patch makes faster and slower, with no workload of your own
    #[command(after_help = run::REVIEW_EXAMPLES)]
    Review(Box<run::Args>),
    /// Build, measure and print the tables
    Run(Box<run::Args>),
    /// Find the commit that changed a workload's speed
    #[command(mut_args = commits::hide_variants)]
    Bisect(Box<commits::bisect::Args>),
    /// Measure along a range of commits
    #[command(mut_args = commits::hide_variants)]
    History(Box<commits::history::Args>),
    /// Have a server measure a branch as it moves
    #[command(mut_args = commits::hide_variants)]
    Follow(Box<commits::follow::Args>),
    /// Validate a spec and apply its patches, without building
    Check(Box<request::Request>),
    /// Print the tables of a result file, a run's URL or a CSV of samples
    Report(Box<report::Args>),
    /// Start one variant's server with a cell's data, and open psql on it
    Shell(Box<shell::Args>),
    /// List past runs with their verdicts
    Results(results::Args),
    /// Show what the cache holds, or free it
    Cache(cache::Args),
    /// Upload a result; safe to repeat
    Push(push::Args),
    /// Queue a run on a server
    Submit(Box<submit::Args>),
    /// Cancel a queued or running run on a server
    Cancel(cancel::Args),
    /// Take a server's queued runs until stopped
    Work(work::Args),
    /// Say what on this host would block or disturb a run, and the fix
    Doctor,
    /// List the built-in and standing workloads
    Workloads,
    /// Write a commented bench.toml, or copy out a built-in workload or a result's spec
    Init(init::Args),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Slower = 3,
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Review(args) => run::main(&args.into_review()),
        Command::Run(args) => run::main(&args),
        Command::Bisect(args) => commits::bisect::main(&args),
        Command::History(args) => commits::history::main(&args),
        Command::Follow(args) => commits::follow::main(&args),
        Command::Check(request) => check::main(&request),
        Command::Report(args) => report::main(&args),
        Command::Shell(args) => shell::main(*args),
        Command::Results(args) => results::main(&args),
        Command::Cache(args) => cache::main(&args),
        Command::Push(args) => push::main(&args),
        Command::Submit(args) => submit::main(&args),
        Command::Cancel(args) => cancel::main(&args),
        Command::Work(args) => work::main(&args),
        Command::Doctor => doctor::main(),
        Command::Workloads => init::list_workloads(),
        Command::Init(args) => init::main(&args),
        Command::Completions { shell } => completions::main(shell),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| complain(&error)) as u8)
}

fn complain(error: &anyhow::Error) -> Exit {
    let failure = fault::failure(error);
    terminal::say(format!("error: {}\n{}", failure.cause, failure.log).trim_end());
    if fault::is_bad_input(error) { Exit::BadInput } else { Exit::Failed }
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result<Exit> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Exit::Done),
    }
}
