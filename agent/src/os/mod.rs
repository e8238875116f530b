//! The operating system and other plumbing. Nothing here knows about a run.

pub mod cancel;
pub mod capacity;
pub mod cpus;
pub mod fault;
pub mod files;
pub mod host;
pub mod http;
pub mod launcher;
pub mod load;
pub mod page_cache;
pub mod parallel;
pub mod process;
mod procfs;
pub mod removal;
pub mod seed;
pub mod timer;
pub mod tools;
pub mod user;
