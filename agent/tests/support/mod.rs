//! Drives the real programs as a user would.

// Each test program uses its own part of this.
#![allow(dead_code, unused_imports)]

pub mod history;
mod host;

pub use host::{builds_made_for, cache};
pub use patchbench_testkit::{Running, eventually, within};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Once};
use std::time::Duration;
use tempfile::TempDir;

pub const AGENT: &str = env!("CARGO_BIN_EXE_agent");

/// How long to wait for a run that may derive a build. [`Project::with_base`] makes the base's first.
pub const A_RUN: Duration = Duration::from_secs(300);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn example_patch(name: &str) -> PathBuf {
    repository().join("examples/patches").join(name)
}

pub fn server_program() -> PathBuf {
    let program = Path::new(AGENT).with_file_name("server");
    assert!(program.exists(), "build the server first: cargo build --workspace");
    program
}

/// A user's folder, with a scratch folder and a host lock of its own so that tests can run side by side.
pub struct Project {
    folder: TempDir,
    cores: Arc<fs::File>,
}

impl Drop for Project {
    fn drop(&mut self) {
        for build in builds_made_for(self.folder.path()) {
            let _ = fs::remove_dir_all(build);
        }
    }
}

impl Project {
    pub fn new() -> Self {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::Builder::new()
            .prefix("patchbench-test-")
            .permissions(fs::Permissions::from_mode(0o755))
            .tempdir_in("/var/tmp");
        Self { folder: folder.unwrap(), cores: host::share_cores() }
    }

    /// Returns once PostgreSQL 18 is in the cache, so that no later wait has to allow for its build.
    pub fn with_base() -> Self {
        static BUILT: Once = Once::new();
        let project = Self::new();
        BUILT.call_once(|| {
            let first = Self::new();
            first.write("q.sql", "SELECT 1;");
            first.run("run --base 18 --control --workload q.sql --layouts fixed --rounds 1 --duration 1ms").exits(0);
        });
        project
    }

    /// For a test that judges timing. It waits for the other tests' projects to end, and keeps new
    /// ones waiting.
    pub fn alone(self) -> Self {
        self.cores.lock().unwrap();
        self
    }

    /// A spec whose base is the system's PostgreSQL, which needs no build. `rest` follows the base's keys.
    pub fn prebuilt(rest: &str) -> Self {
        let project = Self::new();
        project.write(
            "bench.toml",
            format!(
                "[base]\nname = 'base'\ninstall = '{}'\n{rest}",
                patchbench_testkit::install_dir().display()
            ),
        );
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// `program` in this folder, with the agent's environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .env_remove("PATCHBENCH_SERVER")
            .env_remove("PATCHBENCH_TOKEN")
            .stdin(Stdio::null());
        command
            .env("PATCHBENCH_CACHE", cache())
            .env("PATCHBENCH_SCRATCH", self.path("scratch"))
            .env("PATCHBENCH_HOST_LOCK", self.path("host.lock"));
        command
    }

    /// The agent with these arguments, split as a shell would.
    pub fn agent(&self, arguments: &str) -> Command {
        let mut command = self.command(AGENT);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.agent(arguments))
    }

    pub fn result(&self, name: &str) -> patchbench_model::RunResult {
        patchbench_model::RunResult::parse(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// The names of the processes that work in this project's scratch folder.
    pub fn processes(&self) -> Vec<String> {
        let is_ours = |process: &PathBuf| {
            fs::read_link(process.join("cwd"))
                .is_ok_and(|cwd| cwd.starts_with(self.path("scratch")))
        };
        let processes =
            fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_ours);
        processes
            .filter_map(|process| {
                Some(fs::read_to_string(process.join("comm")).ok()?.trim().to_owned())
            })
            .collect()
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A real server on sled and a free port.
pub struct Server {
    pub url: String,
    pub data: TempDir,
    process: Option<Running>,
}

impl Server {
    pub fn start() -> Self {
        let mut server = Self {
            url: "http://127.0.0.1:0".into(),
            data: tempfile::tempdir_in("/var/tmp").unwrap(),
            process: None,
        };
        server.serve(&[]);
        server
    }

    /// Kills it if it runs, and starts it on the same port and data with these further arguments.
    pub fn serve(&mut self, arguments: &[&str]) {
        self.kill();
        let listen = ["serve", "--listen", self.url.trim_start_matches("http://")];
        let (process, url) =
            Running::serve(self.command(&listen).args(arguments).stderr(Stdio::null()));
        (self.process, self.url) = (Some(process), url);
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        self.process.as_ref().unwrap().signal(signal);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(server_program());
        command.args(arguments).arg("--data").arg(self.data.path());
        command
    }

    pub fn token(&self, name: &str, role: &str) -> String {
        Ran::of(&mut self.command(&["token", "create", name, "--role", role]))
            .exits(0)
            .stdout
            .trim()
            .into()
    }

    pub fn get(&self, path: &str) -> String {
        ureq::get(format!("{}{path}", self.url))
            .call()
            .unwrap()
            .body_mut()
            .read_to_string()
            .unwrap()
    }
}
