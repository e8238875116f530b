//! `agent work`.

use super::Exit;
use super::cache::size;
use super::terminal::say;
use crate::farm::api::Api;
use crate::farm::worker::{Policy, Worker};
use crate::os::cancel::Cancel;
use crate::os::host;
use crate::os::launcher::{Confinement, Launcher};
use crate::os::tools;
use crate::workspace::cache::Cache;
use anyhow::{Context, Result};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use std::time::Duration;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  PATCHBENCH_TOKEN=... agent work --server http://farm:8080 --label nvme"
)]
pub struct Args {
    /// The server; the token comes from PATCHBENCH_TOKEN
    #[arg(long, value_name = "URL", env = "PATCHBENCH_SERVER")]
    server: String,
    /// This agent's name; by default the host's
    #[arg(long)]
    name: Option<String>,
    /// A label that runs can ask for; repeatable
    #[arg(long, value_delimiter = ',')]
    label: Vec<String>,
    /// Also fetch sources at or below this address; repeatable
    #[arg(long, value_name = "URL")]
    allow_source: Vec<String>,
    /// Evict sources and builds beyond this size, between runs
    #[arg(long, value_name = "SIZE", default_value = "20G", value_parser = size)]
    cache_limit: u64,
    /// Whether queued code runs inside bubblewrap
    #[arg(long, value_enum, default_value_t = Sandbox::Auto)]
    sandbox: Sandbox,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Sandbox {
    /// Where bubblewrap works
    Auto,
    /// Refuse to start without it
    Require,
    Off,
}

pub fn main(args: &Args) -> Result<Exit> {
    let api = Api::for_writing(&args.server)?.impatient(Duration::from_secs(30));
    tools::require(tools::FOR_BUILDING)?;
    // Children of the same user could otherwise read the token in this process's environment.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let worker = Worker {
        api,
        name: args.name.clone().unwrap_or_else(|| host::describe().name),
        labels: args.label.clone(),
        policy: Policy::new(&args.allow_source),
        cache: Cache::from_env()?,
        cache_limit: args.cache_limit,
        confinement: confinement(args.sandbox)?,
        shutdown: Cancel::on_signals()?,
        say,
    };
    worker.work().map(|()| Exit::Done)
}

fn confinement(sandbox: Sandbox) -> Result<Confinement> {
    let works = if sandbox == Sandbox::Off {
        Err(anyhow::anyhow!("--sandbox is off"))
    } else {
        Launcher::try_sandbox()
    };
    match works {
        Ok(()) => Ok(Confinement::Sandboxed),
        Err(error) if sandbox == Sandbox::Require => Err(error).context("--sandbox require"),
        Err(error) => {
            say(&format!(
                "warning: queued code is not confined, and can reach the network and this host's files: {error:#}"
            ));
            Ok(Confinement::Unprivileged)
        }
    }
}
