//! Why a request failed, for the API and the pages alike.

use crate::store;
use axum::http::StatusCode;
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

/// Each message is fit to show to whoever asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    /// A spec or one of its files, with the line and key at fault.
    #[error(transparent)]
    Input(#[from] patchbench_intake::Error),
    #[error("{0}")]
    Unauthorized(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("the request did not arrive whole; send it again")]
    CutShort,
    #[error("too many {what}; try again in {} s", .wait.as_secs())]
    RateLimited { what: &'static str, wait: Duration },
    #[error("{}", store::Error::Full)]
    DiskFull,
    #[error("the server cannot reach its data; try again later, or see the server's log")]
    Unavailable,
    #[error("the server is sending too many large answers; try again in a minute")]
    Busy,
    #[error("the server failed at this request; see the server's log")]
    Internal,
}

impl Error {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Invalid(_) | Self::Input(_) => StatusCode::BAD_REQUEST,
            Self::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::CutShort => StatusCode::REQUEST_TIMEOUT,
            Self::RateLimited { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
            Self::Unavailable | Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

/// The particulars go to the log, since they may name the database or a path.
impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        tracing::error!(%error, "the store failed");
        match error {
            store::Error::Full => Self::DiskFull,
            store::Error::Unavailable(_) => Self::Unavailable,
            store::Error::Newer(_) | store::Error::Damaged(_) => Self::Internal,
        }
    }
}

impl From<patchbench_report::Error> for Error {
    fn from(error: patchbench_report::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<patchbench_model::result::ResultError> for Error {
    fn from(error: patchbench_model::result::ResultError) -> Self {
        Self::Invalid(error.to_string())
    }
}
