//! Runs the release build of `agent` on PostgreSQL 18 and the example patches.

use anyhow::{Context, Result, ensure};
use patchbench_model::RunResult;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const SLOWDOWN: &str = "--patch no-context-freelist.patch";
pub const V3: &str = "--patch v3-0001-merge-duplicate-resources.patch";

pub fn patches() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/patches")
}

pub fn command(flags: &str) -> Result<Command> {
    let mut agent = Command::new(std::env::current_exe()?.with_file_name("../agent"));
    agent
        .current_dir(patches())
        .env_remove("PATCHBENCH_SERVER")
        .args(["run", "--base", "18"])
        .args(flags.split_whitespace());
    Ok(agent)
}

pub fn run(flags: &str) -> Result<RunResult> {
    result_of(&mut command(flags)?)
}

pub fn result_of(agent: &mut Command) -> Result<RunResult> {
    let out = tempfile::NamedTempFile::new()?;
    let output =
        agent.arg("--out").arg(out.path()).output().context("run `cargo build --release` first")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(RunResult::parse(&std::fs::read(out.path())?)?)
}
