//! A digest of each table's rows, by which loads are compared.

use crate::cluster::monitor::Monitor;
use crate::cluster::{DEFAULT_DATABASE, Node};
use crate::os::files;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// Each table's digest, by its name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Digest(BTreeMap<String, String>);

impl Digest {
    /// Reads every row, and so sets hint bits and prunes pages as any first scan does.
    pub fn take(node: &Node, timeout: Duration) -> Result<Self> {
        let databases = Monitor::apart(node)?.rows(
            "SELECT datname::text FROM pg_database WHERE datallowconn AND NOT datistemplate",
        )?;
        let script = include_bytes!("digest.sql");
        let script = files::write(node.socket_folder(), "digest.sql", script, None)?;
        let mut tables = BTreeMap::new();
        for database in databases.into_iter().flatten() {
            let psql = node.client("psql").env("PGDATABASE", &database).timeout(timeout);
            let psql = psql.args(["--no-psqlrc", "--quiet", "--tuples-only", "--no-align"]);
            let output = psql.args(["--field-separator=\t", "--file"]).arg(&script);
            let output = output.run("read the loaded tables")?;
            for (table, rows) in
                output.lines().filter_map(|it| it.strip_prefix("table ")?.split_once('\t'))
            {
                let name = match &*database {
                    DEFAULT_DATABASE => table.to_owned(),
                    other => format!("{table} in {other}"),
                };
                tables.insert(name, rows.to_owned());
            }
        }
        Ok(Self(tables))
    }

    /// The tables whose rows differ, or that only one of the two has.
    pub fn differences(&self, other: &Self) -> BTreeSet<String> {
        let names = self.0.keys().chain(other.0.keys());
        names.filter(|name| self.0.get(*name) != other.0.get(*name)).cloned().collect()
    }
}
