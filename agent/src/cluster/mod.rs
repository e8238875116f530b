//! Private PostgreSQL clusters: their data directories, and the nodes that run on them.

mod config;
pub mod dataset;
pub mod monitor;
mod node;
mod role;
mod snapshot;
pub mod trace;

pub use config::Config;
pub use node::Node;
pub use role::Role;

const USER: &str = "postgres";
/// The database that initdb makes for clients.
pub const DEFAULT_DATABASE: &str = "postgres";
/// In a cluster's folder, this is the data directory.
pub const DATA: &str = "data";
/// In a cluster's folder, this is the clients' working directory.
const CLIENT: &str = "client";
