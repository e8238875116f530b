//! The errors that callers tell apart. All others just fail the run.

use patchbench_model::{Failure, Status};

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    BadInput(String),
    #[error("interrupted")]
    Cancelled,
    /// No variant is to blame, and another host may fare better.
    #[error("{0}")]
    DiskFull(String),
    /// A child process failed, and its output says why.
    #[error("{}", .0.cause)]
    Logged(Failure),
}

pub fn bad_input(message: impl ToString) -> anyhow::Error {
    Fault::BadInput(message.to_string()).into()
}

pub fn logged(cause: impl Into<String>, log: impl Into<String>) -> anyhow::Error {
    Fault::Logged(Failure { cause: cause.into(), log: log.into() }).into()
}

pub fn is_bad_input(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Fault::BadInput(_)))
        || error.is::<patchbench_intake::Error>()
}

pub fn is_interrupt(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Fault::Cancelled))
}

/// Whether another host, or this one later, may fare better: a missing tool, a full disk, no network.
pub fn is_the_hosts(error: &anyhow::Error) -> bool {
    let marks = ["No space left on device", "Could not resolve host", "Failed to connect to"];
    match error.downcast_ref() {
        Some(Fault::Logged(failure)) => marks.iter().any(|mark| failure.log.contains(mark)),
        Some(Fault::DiskFull(_)) => true,
        Some(_) => false,
        None => !is_bad_input(error),
    }
}

/// The error as data: its first line is the cause, and further lines join the log.
pub fn failure(error: &anyhow::Error) -> Failure {
    // It does not matter whose step an interrupt or a full disk met.
    let message = match error.downcast_ref() {
        Some(fault @ (Fault::Cancelled | Fault::DiskFull(_))) => fault.to_string(),
        _ => format!("{error:#}"),
    };
    let (cause, rest) = message.split_once('\n').unwrap_or((&message, ""));
    let log = match error.downcast_ref() {
        Some(Fault::Logged(failure)) => failure.log.as_str(),
        _ => "",
    };
    Failure { cause: cause.into(), log: format!("{rest}\n{log}").trim_matches('\n').into() }
}

pub fn status(outcome: &anyhow::Result<()>) -> Status {
    match outcome {
        Ok(()) => Status::Done,
        Err(error) if is_interrupt(error) => Status::Interrupted,
        Err(error) => Status::Failed(failure(error)),
    }
}
