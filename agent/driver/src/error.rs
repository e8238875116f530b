//! Why a run failed. Every message is one line.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cancelled")]
    Cancelled,
    #[error("cannot connect to {}: {cause}", socket.display())]
    Connect { socket: PathBuf, cause: String },
    /// The node refused a statement, or a backslash command could not be carried out.
    #[error("{script}:{line}: {message}")]
    Script { script: String, line: usize, message: String },
    #[error("lost the connection to the server: {cause}")]
    Lost { cause: String },
    #[error(
        "{script}:{line}: hung for {} s; raise the timeout if a transaction needs longer",
        timeout.as_secs_f64()
    )]
    Hung { script: String, line: usize, timeout: Duration },
    #[error("no measured transaction succeeded; {failed} met serialization failures or deadlocks")]
    NoTransactions { failed: u64 },
    /// The load cannot run as given, or the operating system refused something.
    #[error("{0}")]
    Setup(String),
}

impl Error {
    pub(crate) fn lost(cause: impl ToString) -> Self {
        Self::Lost { cause: cause.to_string() }
    }

    pub(crate) fn system(cause: impl std::fmt::Display) -> Self {
        Self::Setup(format!("the client cannot run: {cause}"))
    }
}
