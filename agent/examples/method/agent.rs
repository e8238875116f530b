//! Runs a release build of `agent` on PostgreSQL 18 and the example patches.

use anyhow::{Context, Result, ensure};
use patchbench_model::RunResult;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const SLOWDOWN: &str = "--patch no-context-freelist.patch";
pub const V3: &str = "--patch v3-0001-merge-duplicate-resources.patch";
/// As a shell loop around pgbench would measure.
pub const PGBENCH_LOOP: &str = "--mode isolated --layouts fixed --pinning off";

pub fn patches() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/patches")
}

/// The flags for a cell that is written as `copy rows=10`.
pub fn cell(name: &str) -> String {
    format!("--workload {}", name.replace(' ', " --axis "))
}

pub struct Agent {
    pub name: &'static str,
    program: PathBuf,
}

impl Agent {
    pub fn current() -> Result<Self> {
        Ok(Self { name: "current", program: std::env::current_exe()?.with_file_name("../agent") })
    }

    /// The current one, after the earlier one if that is given.
    pub fn all(earlier: Option<&Path>) -> Result<Vec<Self>> {
        let earlier = earlier.map(std::path::absolute).transpose()?;
        let earlier = earlier.map(|program| Self { name: "earlier", program });
        Ok(earlier.into_iter().chain([Self::current()?]).collect())
    }

    /// `agent run` with just these arguments.
    pub fn command(&self, arguments: &str) -> Command {
        self.subcommand("run", arguments)
    }

    pub fn subcommand(&self, name: &str, arguments: &str) -> Command {
        let mut agent = Command::new(&self.program);
        agent.current_dir(patches()).env_remove("PATCHBENCH_SERVER");
        agent.arg(name).args(arguments.split_whitespace());
        agent
    }

    pub fn run(&self, flags: &str) -> Result<RunResult> {
        result_of(&mut self.command(&format!("--base 18 {flags}")))
    }
}

pub fn command(flags: &str) -> Result<Command> {
    Ok(Agent::current()?.command(&format!("--base 18 {flags}")))
}

pub fn run(flags: &str) -> Result<RunResult> {
    Agent::current()?.run(flags)
}

pub fn result_of(agent: &mut Command) -> Result<RunResult> {
    result_in(agent, tempfile::NamedTempFile::new()?.path())
}

pub fn result_in(agent: &mut Command, out: &Path) -> Result<RunResult> {
    let output = agent.arg("--out").arg(out).output().with_context(|| {
        format!("cannot run {}; `cargo build --release` makes it", agent.get_program().display())
    })?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(RunResult::parse(&std::fs::read(out)?)?)
}
