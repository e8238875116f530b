//! Moves bytes to and from peers, so that a slow or silent one holds little memory and not for long.

pub mod connections;
pub mod downloads;
mod spool;
pub mod uploads;
