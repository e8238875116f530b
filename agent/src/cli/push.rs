//! `agent push`.

use super::terminal::say;
use super::{Exit, report, run};
use crate::client::Client;
use anyhow::{Context, Result};
use patchbench_model::RunResult;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// A result file
    result: PathBuf,
    /// The server; the token comes from PATCHBENCH_TOKEN
    #[arg(long, value_name = "URL", env = "PATCHBENCH_SERVER")]
    server: String,
}

pub fn main(args: &Args) -> Result<Exit> {
    let client = Client::for_writing(&args.server)?;
    push(&client, &report::read_result(&args.result.to_string_lossy())?, &args.result)?;
    Ok(Exit::Done)
}

/// Prints and returns the address of the run's page.
pub fn push(client: &Client, result: &RunResult, path: &Path) -> Result<String> {
    let pushed = client.push(result).with_context(|| {
        let [path, server] = [&path.to_string_lossy(), client.address()].map(run::quoted);
        format!("not uploaded (to try again: agent push {path} --server {server})")
    })?;
    let page = client.page(&pushed.id);
    say(&page);
    Ok(page)
}
