//! A throwaway store, the servers on it, and their clients.

use patchbench_model::farm::{Refusal, RunPage, RunView, Scheduled};
use patchbench_model::{RunId, RunResult};
use patchbench_testkit::{Postgres, Running, output_of};
use serde::{Serialize, de::DeserializeOwned};
use std::fs::File;
use std::io::Write;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use tempfile::TempDir;

pub const ADMIN: &str = "an-admin-token-for-tests-only";

#[derive(Clone, Copy, Debug)]
pub enum Store {
    Sled,
    Postgres,
}

pub struct Farm {
    pub postgres: Option<Postgres>,
    folder: TempDir,
}

impl Farm {
    pub fn new(store: Store) -> Self {
        let postgres =
            matches!(store, Store::Postgres).then(|| Postgres::start_with(&["fsync=on"]));
        // Not TMPDIR, which may be memory, where a sync costs nothing.
        Self { postgres, folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() }
    }

    /// The store is in `data`, and the servers' log in `log`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_server"));
        command.env_clear().env("PATCHBENCH_ADMIN_TOKEN", ADMIN).args(arguments);
        match &self.postgres {
            Some(postgres) => command.arg("--database-url").arg(postgres.url("postgres")),
            None => command.arg("--data").arg(self.path("data")),
        };
        command
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        output_of(&mut self.command(arguments)).trim_end().into()
    }

    /// What a command that must fail says.
    pub fn fail(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(!output.status.success(), "{arguments:?} succeeded");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn token(&self, name: &str, role: &str) -> String {
        self.run(&["token", "create", name, "--role", role])
    }

    pub fn serve(&self, flags: &[&str]) -> Server {
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0"]);
        let (process, url) = Running::serve(command.args(flags).stderr(log));
        Server { process, url }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }
}

/// Killed when dropped.
pub struct Server {
    pub process: Running,
    pub url: String,
}

impl Server {
    /// An empty token is none.
    pub fn client(&self, token: &str) -> Client {
        Client { http: http(Duration::from_secs(120)), url: self.url.clone(), token: token.into() }
    }

    pub fn admin(&self) -> Client {
        self.client(ADMIN)
    }
}

fn http(timeout: Duration) -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    config.timeout_global(Some(timeout)).build().into()
}

#[derive(Clone)]
pub struct Client {
    http: ureq::Agent,
    pub url: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Answer {
    /// 0 where none came.
    pub status: u16,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn text(self) -> String {
        assert!((200..300).contains(&self.status), "{self:?}");
        self.body
    }

    #[track_caller]
    pub fn json<T: DeserializeOwned>(self) -> T {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(self, status: u16, words: &str) {
        let says_so =
            serde_json::from_str(&self.body).is_ok_and(|it: Refusal| it.error.contains(words));
        assert!(self.status == status && says_so, "expected {status} with {words:?}: {self:?}");
    }
}

impl Client {
    /// A path that does not start with `/` is under `/api/v1`.
    pub fn send(&self, method: &str, path: &str, kind: &str, body: &[u8]) -> Answer {
        let prefix = if path.starts_with('/') { "" } else { "/api/v1/" };
        let request = ureq::http::Request::builder().method(method).header("content-type", kind);
        let mut request = request.uri(format!("{}{prefix}{path}", self.url));
        if !self.token.is_empty() {
            request = request.header("authorization", format!("Bearer {}", self.token));
        }
        let request = request.header("accept-encoding", "identity").body(body).unwrap();
        let answer = self.http.run(request).and_then(|mut response| {
            let body = response.body_mut().with_config().read_to_string()?;
            Ok(Answer { status: response.status().as_u16(), body })
        });
        answer.unwrap_or_else(|error| Answer { status: 0, body: error.to_string() })
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "text/plain", b"")
    }

    /// For a request that waits behind many large ones.
    pub fn patient(self) -> Self {
        Self { http: http(Duration::from_secs(3600)), ..self }
    }

    /// Sends only the head of a request under `/api/v1`, which announces so many bytes.
    pub fn stall(&self, method: &str, path: &str, bytes: usize) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        let head = format!(
            "{method} /api/v1/{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
             Content-Length: {bytes}\r\nContent-Type: multipart/form-data; boundary=cut\r\n\r\n",
            self.token
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream
    }

    pub fn delete(&self, path: &str) -> Answer {
        self.send("DELETE", path, "text/plain", b"")
    }

    /// The first page of the list with this query.
    pub fn find(&self, query: &str) -> Vec<RunId> {
        let page: RunPage = self.get(&format!("runs?{query}")).json();
        page.runs.into_iter().map(|run| run.id).collect()
    }

    pub fn post(&self, path: &str, body: &impl Serialize) -> Answer {
        self.send("POST", path, "application/json", &serde_json::to_vec(body).unwrap())
    }

    pub fn push(&self, result: &RunResult) -> Answer {
        self.post("results", result)
    }

    /// Each part is its name, filename and content.
    pub fn upload(&self, path: &str, parts: &[[&str; 3]]) -> Answer {
        let part = |[name, filename, content]: &[&str; 3]| {
            let heading = format!("form-data; name=\"{name}\"; filename=\"{filename}\"");
            format!("--cut\r\nContent-Disposition: {heading}\r\n\r\n{content}\r\n")
        };
        let body = parts.iter().map(part).collect::<String>() + "--cut--\r\n";
        self.send("POST", path, "multipart/form-data; boundary=cut", body.as_bytes())
    }

    pub fn submit(&self, spec: &str) -> Answer {
        self.upload("runs", &[["spec", "bench.toml", spec], ["file", "v1/a.patch", super::PATCH]])
    }

    /// Queues the usual spec with these lines under `[queue]`.
    pub fn schedule(&self, queue: &str) -> RunId {
        self.submit(&format!("{}\n[queue]\n{queue}", super::SPEC)).json::<Scheduled>().id
    }

    pub fn run(&self, id: &RunId) -> RunView {
        self.get(&format!("runs/{id}")).json()
    }

    pub fn result(&self, id: &RunId) -> RunResult {
        RunResult::parse(self.get(&format!("runs/{id}/result")).text().as_bytes()).unwrap()
    }
}
