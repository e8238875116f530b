//! Throwaway servers for patchbench's own tests. Every failure here is a panic.

mod process;

pub use process::{Running, eventually, within};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// The superuser, and the database that every new server has.
pub const USER: &str = "postgres";
const BINDIR_VARIABLE: &str = "PATCHBENCH_TEST_BINDIR";
const NOBODY: u32 = 65534;
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// The folder of PostgreSQL's programs: `PATCHBENCH_TEST_BINDIR`, or else the system's newest.
pub fn bin_dir() -> PathBuf {
    let newest = || {
        let installs = fs::read_dir("/usr/lib/postgresql").ok()?.flatten();
        let servers = installs.filter(|install| install.path().join("bin/postgres").exists());
        let major = |install: &fs::DirEntry| install.file_name().to_str()?.parse::<u32>().ok();
        Some(servers.max_by_key(major)?.path().join("bin"))
    };
    let found = std::env::var_os(BINDIR_VARIABLE).map(PathBuf::from).or_else(newest);
    found.filter(|folder| folder.join("postgres").exists()).unwrap_or_else(|| {
        panic!(
            "these tests need PostgreSQL: run `sudo apt-get install postgresql`, \
             or set {BINDIR_VARIABLE} to a folder that holds `postgres`"
        )
    })
}

/// The prefix of that install, which holds `bin/`.
pub fn install_dir() -> PathBuf {
    bin_dir().parent().expect("the programs' folder has a parent").to_owned()
}

/// A real server on a private Unix socket, with trust authentication. It stops when dropped.
pub struct Postgres {
    server: Child,
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// Each setting is `name=value`.
    pub fn start_with(settings: &[&str]) -> Self {
        // Not TMPDIR, which may be too long for a socket's path or closed to `nobody`.
        let folder = tempfile::Builder::new().prefix("patchbench-test-").tempdir_in("/tmp");
        let folder = folder.expect("a temporary folder");
        let root = folder.path();
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        fs::set_permissions(root, private).expect("a private folder");
        if geteuid().is_root() {
            std::os::unix::fs::chown(root, Some(NOBODY), Some(NOBODY)).expect("chown to nobody");
        }
        let options = ["--no-sync", "--auth=trust", "--locale=C", "--encoding=UTF8", "-U", USER];
        output_of(server_program("initdb", root).args(options));

        let log = File::create(root.join("log")).expect("a log file");
        let mut command = server_program("postgres", root);
        command.arg("-k").arg(root).stdout(Stdio::null()).stderr(log);
        for setting in ["listen_addresses=", "fsync=off"].iter().chain(settings) {
            command.args(["-c", setting]);
        }
        let mut postgres = Self { server: command.spawn().expect("postgres starts"), folder };
        postgres.wait_until_ready();
        postgres
    }

    pub fn socket_dir(&self) -> &Path {
        self.folder.path()
    }

    /// The socket file itself.
    pub fn socket(&self) -> PathBuf {
        self.socket_dir().join(".s.PGSQL.5432")
    }

    /// A URL that libpq, `postgres` and `sqlx` all accept.
    pub fn url(&self, database: &str) -> String {
        let host = self.socket_dir().display().to_string().replace('/', "%2F");
        format!("postgres://{USER}@{host}/{database}")
    }

    /// One of the install's clients, such as `pgbench`, pointed at this server.
    pub fn command(&self, name: &str) -> Command {
        let mut command = program(name);
        command.env("PGHOST", self.socket_dir()).env("PGUSER", USER).env("PGDATABASE", USER);
        command
    }

    pub fn create_database(&self, name: &str) {
        output_of(self.command("createdb").arg(name));
    }

    /// Runs `sql` and returns its rows, one a line, with `|` between columns.
    pub fn query(&self, database: &str, sql: &str) -> String {
        let rows = output_of(self.command("psql").args(["-XqAt", "-d", database, "-c", sql]));
        rows.trim_end().to_owned()
    }

    fn wait_until_ready(&mut self) {
        let started = Instant::now();
        let root = self.folder.path();
        let read = |name| fs::read_to_string(root.join(name)).unwrap_or_default();
        while !read("data/postmaster.pid").lines().any(|line| line.trim() == "ready") {
            let running = matches!(self.server.try_wait(), Ok(None));
            let waiting = running && started.elapsed() < START_TIMEOUT;
            assert!(waiting, "postgres did not start:\n{}", read("log"));
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Ok(None) = self.server.try_wait() {
            // An immediate shutdown, which also ends the backends.
            let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
            let _ = self.server.wait();
        }
    }
}

/// Runs a command that must succeed, and returns what it printed.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn program(name: &str) -> Command {
    let mut command = Command::new(bin_dir().join(name));
    command.env_clear().env("PATH", "/usr/bin:/bin").stdin(Stdio::null());
    command.env("LD_LIBRARY_PATH", install_dir().join("lib"));
    command
}

/// PostgreSQL refuses to run as root.
fn server_program(name: &str, root: &Path) -> Command {
    let mut command = program(name);
    command.current_dir(root).env("PGDATA", root.join("data"));
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_answers_at_its_url_and_leaves_nothing_behind() {
        let postgres = Postgres::start();
        postgres.create_database("other");
        assert_eq!(postgres.query(&postgres.url("other"), "SELECT current_database()"), "other");
        let folder = postgres.socket_dir().to_owned();
        drop(postgres);
        assert!(!folder.exists());
    }
}
