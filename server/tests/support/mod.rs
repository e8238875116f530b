//! Drives the real `server` program over loopback, for the tests and the benchmarks.

mod agent;
mod data;
mod farm;
pub mod follows;
pub mod kills;
pub mod stress;

pub use agent::{Agent, Attempt};
pub use data::{PATCH, SPEC, finished, padded, result, round};
pub use farm::{ADMIN, Answer, Client, Farm, Server, Store};
