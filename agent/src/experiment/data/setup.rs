//! What fills a node with a cell's data: pgbench's tables, the setup, and a first reset.

use crate::cluster::monitor::Monitor;
use crate::cluster::{DEFAULT_DATABASE, Node};
use crate::experiment::job::Job;
use crate::experiment::replication;
use crate::experiment::scripts::{Scripts, Session};
use crate::os::seed::Seed;
use anyhow::{Result, ensure};
use regex_lite::Regex;
use std::time::Duration;

/// Returns the clients' database, with the errors that the scripts went on from.
pub fn run(
    scripts: &Scripts,
    node: &Node,
    job: &Job,
    seed: Seed,
    timeout: Duration,
) -> Result<Session> {
    let options = &job.options;
    let mut session = Session::new(DEFAULT_DATABASE, seed);
    if let Some(name) = &options.database
        && !is_made_without_us(job, name)?
    {
        let create = format!("--command=CREATE DATABASE \"{}\"", name.replace('"', "\"\""));
        let psql = node.client("psql").env("PGDATABASE", DEFAULT_DATABASE).timeout(timeout);
        psql.args(["--no-psqlrc", &create]).run(&format!("create the database {name}"))?;
        session.database.clone_from(name);
    }
    if let Some(scale) = job.work.scale {
        node.client("pgbench")
            .env("PGDATABASE", &session.database)
            .args(["--initialize", "--quiet", &format!("--scale={scale}")])
            .args(&options.init_flags)
            .timeout(timeout)
            .run("load pgbench's tables")?;
    }
    scripts.run_in(&mut session, node, job, &job.work.setup, timeout)?;
    let database = options.database.clone().unwrap_or(session.database);
    session.database = database.clone();
    scripts.run_in(&mut session, node, job, &job.work.reset, timeout)?;
    Ok(Session { database, ..session })
}

/// Has a recovery's scripts write WAL after a last checkpoint, and crashes the node.
pub fn leave_wal_to_replay(
    scripts: &Scripts,
    session: &mut Session,
    node: &mut Node,
    job: &Job,
    timeout: Duration,
) -> Result<()> {
    let monitor = Monitor::apart(node)?;
    monitor.run("CHECKPOINT")?;
    let redo_start = || monitor.value("SELECT redo_lsn::text FROM pg_control_checkpoint()");
    let before = redo_start()?;
    scripts.run_in(session, node, job, super::key::recovered(&job.work), timeout)?;
    ensure!(
        redo_start()? == before,
        "a checkpoint came while the `recovery` scripts ran, so only part of their WAL would be replayed; \
         move what causes it to `setup`, or raise max_wal_size"
    );
    replication::flush(&monitor)?;
    node.crash()
}

/// Whether initdb or the setup creates the database, the second perhaps by a variable's name.
fn is_made_without_us(job: &Job, name: &str) -> Result<bool> {
    let escaped = regex_lite::escape(name);
    let creates =
        Regex::new(&format!(r#"(?i)(create\s+database|createdb.*)\s+(:|%|["']?{escaped}\b)"#))?;
    let mut texts = super::key::loading_scripts(job.workload, &job.work, &job.options).into_iter();
    Ok(matches!(name, DEFAULT_DATABASE | "template1") || texts.any(|text| creates.is_match(&text)))
}
