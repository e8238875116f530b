//! The `server` program: the queue, store, API and pages of a patchbench farm.

mod age;
mod api;
mod app;
mod backup;
mod cli;
mod commands;
mod error;
mod memory;
mod metrics;
mod names;
mod pages;
mod queue;
mod rate;
mod serve;
mod store;
mod tokens;
mod transfer;

pub use commands::main;
