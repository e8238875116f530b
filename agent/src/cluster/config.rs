//! How to start one of a variant's nodes.

use super::{DATA, USER};
use crate::build::SERVER;
use crate::build::engine::Engine;
use crate::os::launcher::{Launch, Launcher};
use std::collections::BTreeMap;
use std::path::Path;

/// These are given last, so that no spec overrides them. The guards read the log in this form.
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

#[derive(Clone)]
pub struct Config<'a> {
    pub engine: &'a Engine,
    /// Its psql and pgbench run the scripts. Unless they are patched, one engine's serve all variants.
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
        let settings = self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let settings = settings.chain(PLUMBING.iter().copied());
        let settings = settings.flat_map(|(name, value)| ["-c".into(), format!("{name}={value}")]);
        let postgres = self.engine.command(launcher, SERVER).envs(self.env).writes(folder);
        postgres.args(first_args).arg("-D").arg(folder.join(DATA)).args(settings)
    }

    /// Aims a client program at the cluster in `folder`, whose node has or would have its socket in `sockets`.
    pub fn aim<'a>(&self, client: Launch<'a>, folder: &Path, sockets: &Path) -> Launch<'a> {
        let client = client.in_folder(&folder.join(super::CLIENT)).writes(folder).writes(sockets);
        client
            .env("PGHOST", sockets)
            .env("PGUSER", USER)
            .env("PGDATABASE", &self.database)
            .env("PGDATA", folder.join(DATA))
            .env("PGSOCKETDIR", sockets)
            .env("PGCLIENTENCODING", "UTF8")
    }

    /// A program that may start others by name, and then gets this variant's own.
    pub fn own_program<'a>(&self, launcher: &'a Launcher, program: &str) -> Launch<'a> {
        self.engine.command(launcher, program).envs(self.env)
    }
}
