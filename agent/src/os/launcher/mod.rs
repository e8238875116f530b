//! Starts every child process: with a clean environment, unprivileged, and never outliving the agent.

mod child;
mod output;
mod sandbox;
mod shutdown;
pub mod supervisor;

pub use child::{Child, OUTPUT_LIMIT};
pub use output::{error_line, excerpt};
pub use shutdown::end_orphans;

use crate::os::cancel::Cancel;
use crate::os::capacity;
use crate::os::fault::logged;
use crate::os::process::{self, Process};
use crate::os::user::{self, User};
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use supervisor::Orders;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// Children run as the agent's user or, under root, as `nobody`.
    Unprivileged,
    /// They also lose the network and all files but the system's and their run's.
    Sandboxed,
}

pub struct Launcher {
    user: Option<User>,
    confinement: Confinement,
    cancel: Cancel,
}

impl Launcher {
    pub fn new(confinement: Confinement, cancel: Cancel) -> Result<Self> {
        let user = rustix::process::geteuid().is_root().then(user::unprivileged).transpose()?;
        Ok(Self { user, confinement, cancel })
    }

    /// The user that children run as, where it is not the agent's.
    pub fn user(&self) -> Option<User> {
        self.user
    }

    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// Why bubblewrap does not work here, if it does not.
    pub fn try_sandbox() -> Result<()> {
        crate::os::tools::require(&["bwrap"])?;
        let launcher = Self::new(Confinement::Sandboxed, Cancel::default())?;
        launcher.subject("true", Path::new("/usr")).run("start bubblewrap").map(drop)
    }

    /// Why the agent cannot move a running child to another CPU, if it cannot.
    pub fn try_pinning(&self) -> Result<()> {
        self.with_idle_child(|child| child.pin(&crate::os::host::cpus()))
    }

    /// Tries something on a process that runs as a node would.
    pub fn with_idle_child<T>(&self, action: impl FnOnce(Process) -> Result<T>) -> Result<T> {
        let mut child = self.subject("sleep", Path::new("/usr")).arg("60").spawn()?;
        loop {
            let started = process::descendants(child.supervisor_pid());
            if let Some(sleep) = started.into_iter().find(|process| process.name() == "sleep") {
                return action(sleep);
            }
            let exit = child.wait(Some(Duration::ZERO))?;
            anyhow::ensure!(exit.is_none(), "cannot start sleep: {}", child.output_from(0).trim());
        }
    }

    /// Code under test, or code that it or a spec can influence. It starts in `folder`.
    pub fn subject(&self, program: impl AsRef<OsStr>, folder: &Path) -> Launch<'_> {
        // Where `gcc` is ccache, it would fail for want of a home to keep its cache in.
        let fixed = [("LC_ALL", "C"), ("HOME", "/nonexistent"), ("CCACHE_DISABLE", "1")]
            .map(|(name, value)| (name.into(), value.into()));
        Launch {
            launcher: self,
            is_subject: true,
            command: vec![program.as_ref().into()],
            env: fixed.into_iter().chain(path()).collect(),
            folder: folder.into(),
            access: sandbox::Access::default(),
            cpus: Vec::new(),
            is_postmaster: false,
            timeout: None,
        }
    }

    /// A tool that reads what subjects made: confined like them where they are sandboxed.
    pub fn analyst(&self, program: &str, folder: &Path) -> Launch<'_> {
        match self.confinement {
            Confinement::Sandboxed => self.subject(program, folder).reads(folder),
            Confinement::Unprivileged => self.tool(program).in_folder(folder),
        }
    }

    /// A tool that acts for the agent's owner, such as git: with their files, network and proxies.
    pub fn tool(&self, program: impl AsRef<OsStr>) -> Launch<'_> {
        let withheld = ["PATCHBENCH_", "PG", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];
        let env = std::env::vars_os().filter(|(name, _)| {
            !withheld.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
        });
        Launch { is_subject: false, env: env.collect(), ..self.subject(program, Path::new("/")) }
            .env("LC_ALL", "C")
    }
}

fn path() -> Option<(OsString, OsString)> {
    Some(("PATH".into(), std::env::var_os("PATH")?))
}

#[must_use]
pub struct Launch<'a> {
    launcher: &'a Launcher,
    is_subject: bool,
    command: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    folder: PathBuf,
    access: sandbox::Access,
    cpus: Vec<usize>,
    is_postmaster: bool,
    timeout: Option<Duration>,
}

impl Launch<'_> {
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        pairs: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        self.env.extend(
            pairs.into_iter().map(|(name, value)| (name.as_ref().into(), value.as_ref().into())),
        );
        self
    }

    pub fn in_folder(mut self, folder: &Path) -> Self {
        self.folder = folder.into();
        self
    }

    /// Lets a sandboxed child read this folder.
    pub fn reads(mut self, folder: &Path) -> Self {
        self.access.readable.push(folder.into());
        self
    }

    /// Lets a sandboxed child write in this folder.
    pub fn writes(mut self, folder: &Path) -> Self {
        self.access.writable.push(folder.into());
        self
    }

    /// Pins it to these CPUs, unless there are none.
    pub fn on_cpus(mut self, cpus: &[usize]) -> Self {
        self.cpus = cpus.into();
        self
    }

    /// It releases its shared memory even if its supervisor is killed.
    pub fn postmaster(mut self) -> Self {
        self.is_postmaster = true;
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    pub fn spawn(self) -> Result<Child> {
        let sandboxed = self.is_subject && self.launcher.confinement == Confinement::Sandboxed;
        // A spec's variables, such as LD_PRELOAD, must take effect only inside the sandbox.
        let (wrapper, env) = if sandboxed {
            (
                sandbox::arguments(&self.access, &self.env, &self.folder),
                path().into_iter().collect(),
            )
        } else {
            (Vec::new(), self.env)
        };
        let orders = Orders {
            user: self.launcher.user.filter(|_| self.is_subject),
            cpus: self.cpus,
            quit_first: self.is_postmaster,
            folder: self.folder.into(),
            env,
        };
        let output =
            tempfile::tempfile_in(capacity::OUTPUT_FOLDER).or_else(|_| tempfile::tempfile())?;
        // Stays valid when an upgrade replaces the agent's file.
        let supervisor = Command::new("/proc/self/exe")
            .arg0(supervisor::NAME)
            .args(wrapper)
            .args(&self.command)
            .env_clear()
            .env(supervisor::ORDERS, serde_json::to_string(&orders)?)
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            // Ctrl-C must reach only the agent, which then stops its children in order.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", self.command[0].display()))?;
        Ok(Child { supervisor, output, cancel: self.launcher.cancel.clone() })
    }

    /// Runs it with the agent's own input and output, for a person to use. It is never sandboxed.
    pub fn on_terminal(self) -> Result<ExitStatus> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env_clear().envs(self.env).current_dir(&self.folder);
        if let Some(user) = self.launcher.user {
            command.uid(user.uid).gid(user.gid);
        }
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot start {}", self.command[0].display()))?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            if self.launcher.cancel.sleep(Duration::from_millis(50)).is_err() {
                child.kill()?;
                return Ok(child.wait()?);
            }
        }
    }

    /// Runs it to its end, whatever its exit status.
    pub fn finish(self) -> Result<Finished> {
        let timeout = self.timeout;
        let program = Path::new(&self.command[0]).file_name().unwrap_or_default().to_owned();
        let writable = self.access.writable.clone();
        let mut child = self.spawn()?;
        match child.wait(timeout)? {
            Some(status) => {
                let output = child.output_from(0);
                if !status.success() {
                    capacity::rule_out_full_disk(&output, &writable)?;
                }
                Ok(Finished { status, output })
            }
            None => Err(logged(
                format!(
                    "{} hung for {} s",
                    program.display(),
                    timeout.unwrap_or_default().as_secs()
                ),
                excerpt(&child.output_from(0)),
            )),
        }
    }

    /// Runs it and returns its output, or fails with "cannot `what`" and the output's end.
    pub fn run(self, what: &str) -> Result<String> {
        let Finished { status, output } = self.finish()?;
        if status.success() {
            return Ok(output);
        }
        let reason = error_line(&output).map_or(status.to_string(), str::to_owned);
        Err(logged(format!("cannot {what}: {reason}"), excerpt(&output)))
    }
}

pub struct Finished {
    pub status: ExitStatus,
    /// Standard output and standard error together.
    pub output: String,
}
