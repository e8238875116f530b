//! The `agent` program: builds PostgreSQL with and without patches, and measures both.

mod build;
mod cache;
mod cli;
mod client;
mod cluster;
mod context;
mod evidence;
mod fault;
mod files;
mod host;
mod journal;
mod launcher;
mod measure;
mod parallel;
mod prepare;
mod runner;
mod scratch;
mod seed;
mod source;
mod worker;

/// Runs the command that the process's arguments name.
pub fn main() -> std::process::ExitCode {
    launcher::guard::main_if_guard().unwrap_or_else(cli::main)
}
