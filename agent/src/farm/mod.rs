//! The agent as part of a farm: its side of the server's API, and the worker that takes queued runs.

pub mod api;
pub mod submit;
pub mod worker;
