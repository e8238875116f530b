//! One running PostgreSQL server, on a private socket.

use super::{CLIENT, Config, DATA, Role, USER, trace};
use crate::build::SERVER;
use crate::os::cancel::Cancel;
use crate::os::fault::{self, logged};
use crate::os::files;
use crate::os::launcher::{Child, Launch, error_line, excerpt};
use crate::os::process::{self, Process};
use crate::os::removal::WorkFolder;
use crate::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use patchbench_driver::Target;
use patchbench_model::Failure;
use patchbench_model::options::PRIMARY;
use rustix::process::Signal;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const FIRST_PORT: usize = 5432;
/// In the sockets' folder, this libpq service file names every node that shares the folder.
const SERVICES: &str = "services";

/// Stops at once when dropped.
pub struct Node<'a> {
    workspace: &'a Workspace,
    config: Config<'a>,
    /// The primary's folder, which holds those of the further nodes.
    root: PathBuf,
    folder: PathBuf,
    child: Child,
    sockets: Arc<WorkFolder>,
    port: usize,
    postmaster: OnceLock<Process>,
    has_crashed_on_purpose: bool,
}

impl<'a> Node<'a> {
    pub fn start(workspace: &'a Workspace, config: Config<'a>, folder: &Path) -> Result<Self> {
        let mut node = Self::spawn(workspace, config, folder)?;
        node.wait_until_ready(|_| ())?;
        Ok(node)
    }

    /// Starts a primary without waiting for it.
    pub fn spawn(workspace: &'a Workspace, config: Config<'a>, folder: &Path) -> Result<Self> {
        let sockets = Arc::new(workspace.scratch.socket_folder()?);
        let node = Self::spawn_at(workspace, config, [folder, folder], sockets, FIRST_PORT)?;
        node.publish_service(PRIMARY)?;
        Ok(node)
    }

    /// Starts the further node with this index. It and all before it reach each other as `service=NAME`.
    pub fn start_beside(&self, index: usize, name: &str, config: Config<'a>) -> Result<Self> {
        let (folder, port) = (self.further_folder(index), FIRST_PORT + 1 + index);
        let folders = [self.root.as_path(), &folder];
        let mut node = Self::spawn_at(self.workspace, config, folders, self.sockets.clone(), port)?;
        node.publish_service(name)?;
        node.wait_until_ready(|_| ()).with_context(|| format!("node {name}"))?;
        Ok(node)
    }

    /// The cluster folder of the further node with this index.
    pub fn further_folder(&self, index: usize) -> PathBuf {
        self.root.join(format!("node-{index}"))
    }

    fn spawn_at(
        workspace: &'a Workspace,
        config: Config<'a>,
        [root, folder]: [&Path; 2],
        sockets: Arc<WorkFolder>,
        port: usize,
    ) -> Result<Self> {
        let postgres = config.postgres(&workspace.launcher, folder, &[]).writes(root);
        let mut postgres = postgres
            .writes(sockets.path())
            .env("PGSERVICEFILE", sockets.path().join(SERVICES))
            .args(["-p", &port.to_string(), "-k"])
            .arg(sockets.path());
        if config.traces_modules {
            postgres = trace::record(postgres, sockets.path());
        }
        Ok(Self {
            child: postgres.on_cpus(config.cpus).postmaster().spawn()?,
            root: root.into(),
            folder: folder.into(),
            postmaster: OnceLock::new(),
            has_crashed_on_purpose: false,
            workspace,
            config,
            sockets,
            port,
        })
    }

    /// Has a primary's clients, and the nodes beside it, use this database from now on.
    pub fn use_database(&mut self, database: &str) -> Result<()> {
        self.config.database = database.into();
        self.publish_service(PRIMARY)
    }

    /// Sockets move with every start. A service's name does not, so stored data can refer to it.
    fn publish_service(&self, name: &str) -> Result<()> {
        let (sockets, port, database) = (self.sockets.path(), self.port, &self.config.database);
        let host = sockets.display();
        // libpq takes the first section of a name.
        let mut services =
            format!("[{name}]\nhost={host}\nport={port}\nuser={USER}\ndbname={database}\n")
                .into_bytes();
        services.extend(files::read(&sockets.join(SERVICES)).unwrap_or_default());
        files::write(sockets, "services.new", &services, None)?;
        Ok(std::fs::rename(sockets.join("services.new"), sockets.join(SERVICES))?)
    }

    /// Calls `meanwhile` each time that it looks.
    pub fn wait_until_ready(&mut self, mut meanwhile: impl FnMut(&Self)) -> Result<()> {
        // A crash recovery may have much to replay.
        const TIMEOUT: Duration = Duration::from_secs(3600);
        let started = Instant::now();
        let status = self.folder.join(DATA).join("postmaster.pid");
        let is_ready = |status: Vec<u8>| {
            [&b"ready"[..], b"standby"].iter().any(|word| status.trim_ascii_end().ends_with(word))
        };
        while !files::read(&status).is_ok_and(is_ready) {
            self.workspace.cancel().check()?;
            let is_stuck =
                started.elapsed() > TIMEOUT / 12 && !self.log_from(0).contains("redo starts");
            if self.child.has_exited() || is_stuck || started.elapsed() > TIMEOUT {
                let log = self.log_from(0);
                let cause = error_line(&log).unwrap_or("it said nothing");
                return Err(logged(format!("the server did not start: {cause}"), excerpt(&log)));
            }
            meanwhile(self);
            std::thread::sleep(
                Duration::from_micros(500)
                    .max(started.elapsed() / 50)
                    .min(Duration::from_millis(100)),
            );
        }
        Ok(())
    }

    /// Shuts down cleanly, so that the next start needs no recovery, unless [`Self::crash`] came first.
    pub fn stop(mut self) -> Result<()> {
        if self.has_crashed_on_purpose {
            return Ok(());
        }
        self.postmaster().context("the server has crashed")?.signal(Signal::INT);
        let status = self.child.wait(Some(Duration::from_secs(3600)))?;
        ensure!(
            status.is_some_and(|status| status.success()),
            logged("the server did not shut down cleanly", excerpt(&self.log_from(0)))
        );
        Ok(())
    }

    /// Ends it without a checkpoint, so that the next start replays its WAL.
    pub fn crash(&mut self) -> Result<()> {
        self.postmaster().context("the server has crashed")?.signal(Signal::QUIT);
        ensure!(
            self.child.wait(Some(Duration::from_secs(60)))?.is_some(),
            "the server did not quit"
        );
        self.has_crashed_on_purpose = true;
        Ok(())
    }

    pub fn config(&self) -> &Config<'a> {
        &self.config
    }

    pub fn cancel(&self) -> &Cancel {
        self.workspace.cancel()
    }

    pub fn target(&self) -> Target {
        Target {
            socket: self.sockets.path().join(format!(".s.PGSQL.{}", self.port)),
            user: USER.into(),
            database: self.config.database.clone(),
            files: self.root.join(CLIENT),
        }
    }

    pub fn socket_folder(&self) -> &Path {
        self.sockets.path()
    }

    pub fn port(&self) -> u16 {
        self.port as u16
    }

    /// psql or pgbench, aimed at this node.
    pub fn client(&self, program: &str) -> Launch<'a> {
        self.aim(self.config.clients.command(&self.workspace.launcher, program))
    }

    /// One of the variant's own programs, or a shell that finds them, aimed at this node.
    pub fn own_client(&self, program: &str) -> Launch<'a> {
        self.aim(self.config.own_program(&self.workspace.launcher, program))
    }

    fn aim(&self, client: Launch<'a>) -> Launch<'a> {
        let client = self.config.aim(client, &self.root, self.sockets.path());
        client
            .env("PGPORT", self.port.to_string())
            .env("PGDATA", self.folder.join(DATA))
            .env("PGSERVICEFILE", self.sockets.path().join(SERVICES))
    }

    /// The postmaster, then its children.
    pub fn processes(&self) -> Vec<Process> {
        let Some(postmaster) = self.postmaster() else { return Vec::new() };
        [vec![postmaster], postmaster.children()].concat()
    }

    /// Also the programs that those have started. This is slower to find.
    pub fn all_processes(&self) -> Vec<Process> {
        process::descendants(self.child.supervisor_pid())
    }

    /// Waits until at most `most` of its processes have one of these roles, or gives up.
    pub fn await_at_most(&self, most: usize, roles: &[Role]) {
        let started = Instant::now();
        while self.count(roles) > most && started.elapsed() < Duration::from_secs(2) {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// How many of its processes have one of these roles.
    pub fn count(&self, roles: &[Role]) -> usize {
        self.processes().into_iter().filter(|process| roles.contains(&Role::of(*process))).count()
    }

    /// The standing helpers, such as the WAL writer, have started already and keep all their CPUs.
    pub fn pin_new_backends(&self, cpus: &[usize]) -> Result<()> {
        self.postmaster().context("the server has crashed")?.pin(cpus)
    }

    /// Each is given as its CPU and the process id that it told its client.
    pub fn pin_backends(&self, backends: &[(usize, u32)]) -> Result<()> {
        let known = BTreeMap::from_iter(self.processes().into_iter().map(|it| (it.own_id(), it)));
        backends.iter().try_for_each(|(cpu, id)| {
            known.get(id).context("a backend ended before it could be pinned")?.pin(&[*cpu])
        })
    }

    pub fn postmaster(&self) -> Option<Process> {
        let find = || process::descendants(self.child.supervisor_pid()).into_iter();
        let known = self.postmaster.get().copied();
        let postmaster = known.or_else(|| find().find(|process| process.name() == SERVER))?;
        // Its pid may have gone to another program since.
        Some(*self.postmaster.get_or_init(|| postmaster)).filter(|it| it.name() == SERVER)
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

    /// The file names of the modules that it and the nodes beside it have loaded, if they were traced.
    pub fn loaded_modules(&self) -> Option<BTreeSet<String>> {
        trace::read(self.sockets.path(), self.config.engine)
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
