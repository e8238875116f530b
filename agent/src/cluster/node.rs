//! One running PostgreSQL server, on a private socket.

use super::{CLIENT, DATA, USER};
use crate::build::SERVER;
use crate::build::engine::Engine;
use crate::os::fault::{self, logged};
use crate::os::files;
use crate::os::launcher::{Child, Launch, Launcher, error_line, excerpt};
use crate::os::process::{self, Process};
use crate::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use patchbench_driver::Target;
use patchbench_model::Failure;
use rustix::process::Signal;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Given last, so that no spec overrides them. The guards read the log in this form.
pub(super) const PLUMBING: &[(&str, &str)] = &[
    ("listen_addresses", ""),
    ("port", "5432"),
    ("logging_collector", "off"),
    ("log_destination", "stderr"),
    ("log_checkpoints", "on"),
    ("log_autovacuum_min_duration", "0"),
    ("restart_after_crash", "off"),
    ("cluster_name", ""),
];

/// How to start one of a variant's nodes.
#[derive(Clone)]
pub struct Config<'a> {
    pub engine: &'a Engine,
    /// Its psql and pgbench serve all variants, or the clients would be compared too.
    pub clients: &'a Engine,
    pub settings: BTreeMap<String, String>,
    pub env: &'a BTreeMap<String, String>,
    pub cpus: &'a [usize],
    /// The database that clients connect to.
    pub database: String,
    /// Records which modules it loads, at some cost in speed.
    pub traces_modules: bool,
}

impl Config<'_> {
    /// `postgres` on the cluster in `folder`.
    pub fn postgres<'a>(
        &self,
        launcher: &'a Launcher,
        folder: &Path,
        first_args: &[&str],
    ) -> Launch<'a> {
        let settings = self
            .settings
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .chain(PLUMBING.iter().copied());
        let settings = settings.flat_map(|(name, value)| ["-c".into(), format!("{name}={value}")]);
        self.engine
            .command(launcher, SERVER)
            .envs(self.env)
            .writes(folder)
            .args(first_args)
            .arg("-D")
            .arg(folder.join(DATA))
            .args(settings)
    }
}

/// Stops at once when dropped.
pub struct Node<'a> {
    workspace: &'a Workspace,
    config: Config<'a>,
    folder: PathBuf,
    child: Child,
    sockets: TempDir,
}

impl<'a> Node<'a> {
    pub fn start(workspace: &'a Workspace, config: Config<'a>, folder: &Path) -> Result<Self> {
        const TIMEOUT: Duration = Duration::from_secs(300);
        let sockets = workspace.scratch.socket_folder()?;
        let mut postgres = config
            .postgres(&workspace.launcher, folder, &[])
            .writes(sockets.path())
            .arg("-k")
            .arg(sockets.path());
        if config.traces_modules {
            postgres = postgres
                .env("LD_DEBUG", "files")
                .env("LD_DEBUG_OUTPUT", sockets.path().join("trace"));
        }
        let mut child = postgres.on_cpus(config.cpus).postmaster().spawn()?;
        let started = Instant::now();
        let status = folder.join(DATA).join("postmaster.pid");
        while !files::read(&status).is_ok_and(|status| status.trim_ascii_end().ends_with(b"ready"))
        {
            workspace.cancel().check()?;
            if child.has_exited() || started.elapsed() > TIMEOUT {
                let log = child.output_from(0);
                return Err(logged(
                    format!(
                        "the server did not start: {}",
                        error_line(&log).unwrap_or("it said nothing")
                    ),
                    excerpt(&log),
                ));
            }
            std::thread::sleep(Duration::from_micros(500).max(started.elapsed() / 50));
        }
        Ok(Self { workspace, config, folder: folder.into(), child, sockets })
    }

    /// Shuts down cleanly, so that the next start needs no recovery.
    pub fn stop(mut self) -> Result<()> {
        self.postmaster().context("the server has crashed")?.signal(Signal::INT);
        let status = self.child.wait(Some(Duration::from_secs(3600)))?;
        ensure!(
            status.is_some_and(|status| status.success()),
            logged("the server did not shut down cleanly", excerpt(&self.log_from(0)))
        );
        Ok(())
    }

    pub fn target(&self) -> Target {
        Target {
            socket: self.sockets.path().join(".s.PGSQL.5432"),
            user: USER.into(),
            database: self.config.database.clone(),
            files: self.folder.join(CLIENT),
        }
    }

    pub fn socket_folder(&self) -> &Path {
        self.sockets.path()
    }

    /// psql or pgbench, aimed at this node.
    pub fn client(&self, program: &str) -> Launch<'a> {
        let folder = self.folder.join(CLIENT);
        let client = self
            .config
            .clients
            .command(&self.workspace.launcher, program)
            .in_folder(&folder)
            .writes(&self.folder)
            .reads(self.sockets.path());
        client
            .env("PGHOST", self.sockets.path())
            .env("PGUSER", USER)
            .env("PGDATABASE", &self.config.database)
            .env("PGCLIENTENCODING", "UTF8")
    }

    /// The postmaster, then its descendants.
    pub fn processes(&self) -> Vec<Process> {
        process::descendants(self.child.supervisor_pid())
            .into_iter()
            .skip_while(|process| process.name() != SERVER)
            .collect()
    }

    /// The standing helpers, such as the WAL writer, have started already and keep all their CPUs.
    pub fn pin_new_backends(&self, cpu: usize) -> Result<()> {
        self.postmaster().context("the server has crashed")?.pin(&[cpu])
    }

    fn postmaster(&self) -> Option<Process> {
        self.processes().first().copied()
    }

    pub fn log(&self) -> &std::fs::File {
        self.child.output()
    }

    pub fn log_length(&self) -> u64 {
        self.log().metadata().map_or(0, |metadata| metadata.len())
    }

    pub fn log_from(&self, offset: u64) -> String {
        self.child.output_from(offset)
    }

    /// The file names of the modules that it has loaded, where the C library can tell.
    pub fn loaded_modules(&self) -> Option<Vec<String>> {
        let traces = std::fs::read_dir(self.sockets.path())
            .ok()?
            .flatten()
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"trace."));
        let trace: String = traces
            .filter_map(|entry| {
                Some(files::text_from(&files::open(&entry.path()).ok()?, 0, 1 << 24))
            })
            .collect();
        let paths =
            trace.lines().filter_map(|line| Some(Path::new(line.split_once("calling init: ")?.1)));
        let modules = paths.filter(|path| path.parent() == Some(&self.config.engine.modules));
        (!trace.is_empty()).then(|| {
            modules.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
        })
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.has_exited()
    }

    /// The error with the server's log, and with its crash as the cause if there was one.
    pub fn explain(&mut self, error: &anyhow::Error) -> Failure {
        // A client notices a crash before the postmaster has logged it.
        let _ = self.child.wait(Some(Duration::from_millis(200)));
        let (failure, log) = (fault::failure(error), self.log_from(0));
        let crash = log
            .lines()
            .find(|line| line.contains("was terminated by signal") || line.contains("PANIC:"));
        let cause = match crash {
            Some(line) => format!(
                "the server crashed: {}",
                excerpt(line.split_once(":  ").map_or(line, |(_, message)| message))
            ),
            None => failure.cause,
        };
        // Its start and our own hanging up explain nothing.
        let since_start =
            log.split_once("ready to accept connections\n").map_or(&*log, |(_, rest)| rest);
        let is_ours = |line: &str| {
            line.contains("connection to client lost")
                || line.contains("could not send data to client")
        };
        let log: String = since_start.split_inclusive('\n').filter(|line| !is_ours(line)).collect();
        Failure { cause, log: format!("{}\n{}", failure.log, excerpt(&log)).trim().into() }
    }
}
