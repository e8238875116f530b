//! The `agent` program: builds PostgreSQL with and without patches, and measures both.
//!
//! The modules are floors, listed here from the top down. Each uses only those below it.

mod cli;

mod farm;

mod run;

mod rounds;

mod experiment;

mod evidence;

mod cluster;

mod build;

mod source;

mod workspace;

mod os;

/// Runs the command that the process's arguments name.
pub fn main() -> std::process::ExitCode {
    os::launcher::supervisor::main_if_supervisor()
        .or_else(os::timer::main_if_timer)
        .unwrap_or_else(cli::main)
}
