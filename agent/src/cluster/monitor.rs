//! The agent's own questions to a node.

use super::config::PLUMBING;
use super::{Node, Role, USER};
use crate::os::cancel::Cancel;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;

/// A patched server may never answer.
const TIMEOUT: Duration = Duration::from_secs(20);
/// Reading or changing all of a workload's data may take long.
const TIMEOUT_OF_WORK: Duration = Duration::from_secs(3600);

pub struct Monitor {
    client: tokio_postgres::Client,
    runtime: Runtime,
    cancel: Cancel,
}

impl Monitor {
    /// Sees what the workload's clients see.
    pub fn beside_clients(node: &Node) -> Result<Self> {
        Self::connect(node, &node.target().database)
    }

    /// In another database, so that its process is told apart from theirs.
    pub fn apart(node: &Node) -> Result<Self> {
        Self::connect(node, "template1")
    }

    /// Asks apart, and returns once the session's process is gone.
    pub fn briefly_apart<T>(node: &Node, ask: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let others = node.count(&[Role::Monitor]);
        let answer = ask(&Self::apart(node)?);
        node.await_at_most(others, &[Role::Monitor, Role::Ending]);
        answer
    }

    fn connect(node: &Node, database: &str) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut config = tokio_postgres::Config::new();
        config.host_path(node.socket_folder()).port(node.port()).user(USER).dbname(database);
        let cancel = node.cancel().clone();
        let (client, connection) =
            answer(&runtime, &cancel, TIMEOUT, config.connect(tokio_postgres::NoTls))?;
        runtime.spawn(connection);
        Ok(Self { client, runtime, cancel })
    }

    /// The rows of one statement whose columns are all text.
    pub fn rows(&self, sql: &str) -> Result<Vec<Vec<String>>> {
        let rows = answer(&self.runtime, &self.cancel, TIMEOUT, self.client.query_typed(sql, &[]))?;
        let cell = |row: &tokio_postgres::Row, column| {
            Ok(row.try_get::<_, Option<String>>(column)?.unwrap_or_default())
        };
        rows.iter().map(|row| (0..row.len()).map(|column| cell(row, column)).collect()).collect()
    }

    /// Runs statements for their effect.
    pub fn run(&self, sql: &str) -> Result<()> {
        answer(&self.runtime, &self.cancel, TIMEOUT_OF_WORK, self.client.batch_execute(sql))
    }

    pub fn value(&self, sql: &str) -> Result<String> {
        self.rows(sql)?.into_iter().flatten().next().with_context(|| format!("no answer to {sql}"))
    }

    /// The settings that differ from initdb's, and for each that was asked for and did not take, why.
    pub fn settings(
        &self,
        asked: &BTreeMap<String, String>,
    ) -> Result<(BTreeMap<String, String>, Vec<String>)> {
        let changed = self.rows(
            "SELECT lower(name), current_setting(name), source FROM pg_settings
             WHERE source IN ('command line', 'database', 'user', 'database user', 'global') OR sourcefile LIKE '%.auto.conf'",
        )?;
        let is_plumbing = |name: &str| {
            name == "unix_socket_directories" || PLUMBING.iter().any(|(fixed, _)| *fixed == name)
        };
        let mut settings: BTreeMap<_, _> = changed
            .iter()
            .filter(|row| !is_plumbing(&row[0]))
            .map(|row| (row[0].clone(), row[1].clone()))
            .collect();
        // Readers ask for these even at their defaults. The last exists from version 17 on.
        let always = self.rows(
            "SELECT name, current_setting(name) FROM pg_settings
             WHERE name IN ('shared_buffers', 'huge_pages', 'huge_pages_status')",
        )?;
        settings.extend(always.iter().map(|row| (row[0].clone(), row[1].clone())));
        let mut problems = Vec::new();
        for (name, value) in asked {
            let name = name.to_lowercase();
            match changed.iter().find(|row| row[0] == name) {
                Some(_) if is_plumbing(&name) => {
                    problems.push(format!("{name} is set by patchbench itself"))
                }
                Some(row) if row[2] != "command line" => problems.push(format!(
                    "{name} is {}, not {value}, because the {} sets it",
                    row[1], row[2]
                )),
                Some(_) => {}
                None => {
                    let shown =
                        self.value(&format!("SELECT current_setting({}, true)", literal(&name)))?;
                    if name.contains('.') && !name.starts_with("plpgsql.") {
                        problems
                            .push(format!("no module that is loaded at connection defines {name}"));
                    }
                    settings.insert(name, shown);
                }
            }
        }
        Ok((settings, problems))
    }
}

/// Text as an SQL constant, whatever the session's settings.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

fn answer<T>(
    runtime: &Runtime,
    cancel: &Cancel,
    timeout: Duration,
    request: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    let (started, mut request) = (Instant::now(), std::pin::pin!(request));
    loop {
        let a_while =
            async { tokio::time::timeout(Duration::from_millis(100), &mut request).await };
        if let Ok(answered) = runtime.block_on(a_while) {
            return Ok(answered?);
        }
        cancel.check()?;
        ensure!(
            started.elapsed() < timeout,
            "the server did not answer within {} s",
            timeout.as_secs()
        );
    }
}
