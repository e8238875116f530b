//! `agent shell`.

use super::Exit;
use super::quote::quoted;
use super::request::{Planned, Purpose, Request};
use super::terminal::{self, say};
use crate::cluster::Node;
use crate::os::cancel;
use crate::os::fault::bad_input;
use crate::run::shell;
use anyhow::{Context, Result};
use patchbench_model::Design;

/// psql looks and behaves as the user is used to.
const PASSED_ON: [&str; 6] = ["TERM", "PAGER", "PSQL_PAGER", "EDITOR", "PSQL_EDITOR", "PSQLRC"];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agent shell --variant v3 --workload copy --axis rows=1000
  agent shell --base 18 --patch v3.patch
  agent shell --variant v3 -- -c 'EXPLAIN ANALYZE TABLE t'")]
pub struct Args {
    #[command(flatten)]
    request: Request,
    /// Further arguments for psql
    #[arg(last = true, value_name = "PSQL_ARGUMENTS")]
    psql: Vec<String>,
}

pub fn main(mut args: Args) -> Result<Exit> {
    args.request.purpose = Purpose::Shell;
    let Planned { plan, origin, .. } = args.request.plan()?;
    let Design { variants, cells, .. } = Design::from(&plan);
    if variants.len() > 2 {
        let message =
            format!("choose one variant with --variant; there are {}", variants.join(", "));
        return Err(bad_input(message));
    }
    let (variant, cell) = (variants.len() - 1, cells.first().context("a plan has a cell")?);
    if cells.len() > 1 {
        let count = cells.len();
        say(&format!(
            "note: this is the first of {count} cells; choose another with --workload and --axis"
        ));
    }
    let runner = terminal::runner(origin)?;
    let cache_limit = super::cache::Limit::before_run(&runner.cache)?;
    let status = shell::open(&runner, &plan, variant, |node, variables| {
        runner.observer.finish();
        say(&format!("{} runs until psql ends (workload: {cell})", variants[variant]));
        say_how_to_attach(node)?;
        let passed_on = PASSED_ON.into_iter().filter_map(|it| Some((it, std::env::var_os(it)?)));
        let variables = variables.iter().map(|(name, value)| format!("--set={name}={value}"));
        cancel::leave_ctrl_c_to_others();
        node.own_client("psql").envs(passed_on).args(variables).args(&args.psql).on_terminal()
    })?;
    cache_limit.enforce()?;
    Ok(if status.success() { Exit::Done } else { Exit::Failed })
}

fn say_how_to_attach(node: &Node) -> Result<()> {
    let (target, postmaster) =
        (node.target(), node.postmaster().context("the server has crashed")?);
    let [host, database] = [&node.socket_folder().to_string_lossy(), &*target.database].map(quoted);
    let (port, user) = (node.port(), target.user);
    say(&format!(
        "for other clients: export PGHOST={host} PGPORT={port} PGUSER={user} PGDATABASE={database}"
    ));
    say(&format!(
        "for gdb or perf: the postmaster is process {}, and SELECT pg_backend_pid() names yours",
        postmaster.0
    ));
    Ok(())
}
