//! `agent push`.

use super::quote::quoted;
use super::terminal::say;
use super::{Exit, report};
use crate::farm::api::Api;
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
    let api = Api::for_writing(&args.server)?;
    push(&api, &report::read_result(&args.result.to_string_lossy())?, &args.result)?;
    Ok(Exit::Done)
}

/// Prints and returns the address of the run's page.
pub fn push(api: &Api, result: &RunResult, path: &Path) -> Result<String> {
    let pushed = api.push(result).with_context(|| {
        let [path, server] = [&path.to_string_lossy(), api.address()].map(quoted);
        format!("not uploaded (to try again: agent push {path} --server {server})")
    })?;
    let page = api.page(&pushed.id);
    say(&page);
    Ok(page)
}
