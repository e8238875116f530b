//! The workloads' files on disk, and how psql and pgbench run them.

use super::job::Job;
use super::psql_errors::{self, PsqlError};
use crate::cluster::Node;
use crate::os::launcher::{Launch, OUTPUT_LIMIT, excerpt};
use crate::os::seed::Seed;
use crate::os::{fault, files};
use crate::workspace::scratch::Scratch;
use anyhow::{Result, ensure};
use patchbench_model::Plan;
use patchbench_model::spec::is_shell_script;
use std::path::PathBuf;
use std::time::Duration;

/// With these options, a program that fails anywhere in a script or a pipeline fails the whole.
pub const SHELL: [&str; 4] = ["/bin/bash", "-e", "-o", "pipefail"];

pub struct Scripts {
    folder: PathBuf,
    client_cpus: Vec<usize>,
    seed: Seed,
}

/// What one script leaves for the next, as if a single psql ran them all.
pub struct Session {
    pub database: String,
    /// The errors that the scripts went on from.
    pub errors: Vec<String>,
    pub seed: Seed,
}

impl Session {
    pub fn new(database: &str, seed: Seed) -> Self {
        Self { database: database.into(), errors: Vec::new(), seed }
    }
}

impl Scripts {
    pub fn write(scratch: &Scratch, plan: &Plan) -> Result<Self> {
        let folder = scratch.folder("scripts")?;
        for (index, workload) in plan.workloads.iter().enumerate() {
            for (name, content) in &workload.files {
                files::write(&folder, &format!("{index}/{name}"), &content.0, None)?;
            }
        }
        Ok(Self {
            folder,
            client_cpus: plan.measure.client_cpus.clone(),
            seed: Seed(plan.measure.seed).of("scripts"),
        })
    }

    /// Runs psql scripts, `*.sh` scripts, and `*.pgbench` scripts once, in the clients' database.
    ///
    /// Every call draws the same random numbers, since faster variants reset more often.
    pub fn run(&self, node: &Node, job: &Job, names: &[String], timeout: Duration) -> Result<()> {
        self.run_in(
            &mut Session::new(&node.target().database, self.seed),
            node,
            job,
            names,
            timeout,
        )
    }

    /// Like [`Self::run`], going on from where `session` stands.
    pub fn run_in(
        &self,
        session: &mut Session,
        node: &Node,
        job: &Job,
        names: &[String],
        timeout: Duration,
    ) -> Result<()> {
        for name in names {
            session.seed = session.seed.of("next");
            let ran = if name.ends_with(".pgbench") {
                self.pgbench(node, job, [(name, 1)])
                    .env("PGDATABASE", &session.database)
                    .args(["--transactions=1", &format!("--random-seed={}", session.seed.0)])
                    .timeout(timeout)
                    .run(&format!("run {name}"))
                    .map(drop)
            } else if is_shell_script(name) {
                let shell = node.own_client(SHELL[0]).args(&SHELL[1..]).arg(self.path(job, name));
                let shell = shell.reads(&self.folder).env("PGDATABASE", &session.database);
                shell
                    .envs(&job.work.variables)
                    .timeout(timeout)
                    .run(&format!("run {name}"))
                    .map(drop)
            } else {
                self.psql(session, node, job, name, timeout)
            };
            ran.map_err(|error| self.shorten_paths(job, &error))?;
        }
        Ok(())
    }

    fn psql(
        &self,
        session: &mut Session,
        node: &Node,
        job: &Job,
        name: &str,
        timeout: Duration,
    ) -> Result<()> {
        const DATABASE_MARK: &str = "patchbench-database=";
        // A script that says where to stop starts out stopping, and answers for what it lets pass.
        let mut texts = job.work.data_files.iter().map(String::as_str).chain([name]);
        let handles_errors = texts.any(|name| {
            job.workload.files.get(name).is_some_and(|file| file.text().contains("ON_ERROR_STOP"))
        });
        let variables =
            job.work.variables.iter().map(|(name, value)| format!("--set={name}={value}"));
        let output = node
            .client("psql")
            .reads(&self.folder)
            .env("PGDATABASE", &session.database)
            .env("PGOPTIONS", "-c client_min_messages=warning")
            .args([
                "--no-psqlrc",
                "--quiet",
                "--output=/dev/null",
                "--set=ECHO=errors",
                "--set=scale=1",
            ])
            .arg(format!("--set=ON_ERROR_STOP={handles_errors}"))
            .args(variables)
            .arg(format!("--command=SELECT pg_catalog.setseed(0.{:018})", session.seed.0))
            .arg("--file")
            .arg(self.path(job, name))
            .arg(format!("--command=\\echo {DATABASE_MARK}:DBNAME"))
            .timeout(timeout)
            .run(&format!("run {name}"))?;
        ensure!(
            (output.len() as u64) < OUTPUT_LIMIT,
            "{name} prints too much for its errors to be found; have it print less"
        );
        let errors = psql_errors::errors_in(&output);
        if let Some(error) = errors.iter().find(|error| !handles_errors && !error.is_harmless()) {
            let from_there = output.find(error.message).map_or(&*output, |at| &output[at..]);
            let log = Vec::from_iter(from_there.lines().take(20)).join("\n");
            let cause = format!("cannot run {name}: {}; {}", error.message, error.fix());
            return Err(fault::logged(cause, excerpt(&log)));
        }
        let folder = format!("psql:{}", self.path(job, "").display());
        let shortened = |error: &PsqlError| error.message.replace(&folder, "").replace("psql:", "");
        session.errors.extend(errors.iter().map(shortened));
        // The agent's own sessions are told from clients by their being in template1.
        let ended_in =
            output.lines().rev().find_map(|line| Some(line.split_once(DATABASE_MARK)?.1));
        if let Some(database) = ended_in.filter(|name| !matches!(*name, "template1" | ":DBNAME")) {
            session.database = database.into();
        }
        Ok(())
    }

    /// pgbench on these scripts, each with its weight.
    pub fn pgbench<'a, 'n>(
        &self,
        node: &Node<'a>,
        job: &Job,
        scripts: impl IntoIterator<Item = (&'n String, u32)>,
    ) -> Launch<'a> {
        let variables =
            job.work.variables.iter().map(|(name, value)| format!("--define={name}={value}"));
        let files = scripts
            .into_iter()
            .map(|(name, weight)| format!("--file={}@{weight}", self.path(job, name).display()));
        let pgbench = node.client("pgbench").reads(&self.folder).on_cpus(&self.client_cpus);
        pgbench.arg("--no-vacuum").args(variables).args(files)
    }

    fn path(&self, job: &Job, name: &str) -> PathBuf {
        self.folder.join(job.workload_index.to_string()).join(name)
    }

    /// Names scripts as the user did, not by their place in the scratch folder.
    pub fn shorten_paths(&self, job: &Job, error: &anyhow::Error) -> anyhow::Error {
        let (failure, folder) = (fault::failure(error), self.path(job, "").display().to_string());
        fault::logged(failure.cause.replace(&folder, ""), failure.log.replace(&folder, ""))
    }
}
