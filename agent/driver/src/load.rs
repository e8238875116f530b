//! What to run, and where.

use crate::script::{Script, carry_variables};
use patchbench_model::Protocol;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Load {
    /// Each script has a weight, as after pgbench's `@`.
    pub scripts: Vec<(Script, u32)>,
    /// As pgbench's `-D`; they override the automatic variables.
    pub variables: BTreeMap<String, String>,
    pub protocol: Protocol,
    pub clients: usize,
    /// No more are started than there are clients.
    pub threads: usize,
    /// As pgbench's `--random-seed`.
    pub seed: u64,
    /// For one transaction, and for connecting.
    pub timeout: Duration,
    /// Where the client's threads may run; empty for anywhere.
    pub cpus: Vec<usize>,
    /// Once set, work ends with [`Error::Cancelled`](crate::Error::Cancelled) within about 100 ms.
    pub cancel: Arc<AtomicBool>,
}

impl Load {
    /// One client that runs `script` with pgbench's defaults and a minute's timeout.
    pub fn of(script: Script) -> Self {
        Self {
            scripts: vec![(script, 1)],
            variables: BTreeMap::new(),
            protocol: Protocol::Simple,
            clients: 1,
            threads: 1,
            seed: 0,
            timeout: Duration::from_secs(60),
            cpus: Vec::new(),
            cancel: Arc::default(),
        }
    }

    /// Is [`Script::carries_variables`] for all its scripts, of which one may set what another reads.
    pub fn carries_variables(&self) -> bool {
        carry_variables(self.scripts.iter().map(|(script, _)| script))
    }
}

/// A node that trusts local connections.
#[derive(Clone, Debug)]
pub struct Target {
    /// The socket file, not its folder.
    pub socket: PathBuf,
    pub user: String,
    pub database: String,
    /// The folder that `\copy` reads from.
    pub files: PathBuf,
}
