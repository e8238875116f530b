//! What explains a difference. All of it is read outside the timed turns, or beside them at no cost.

pub mod answers;
mod instructions;
pub mod logs;
mod memory;
pub mod plans;
pub mod profile;
pub mod regress;
pub mod statistics;
pub mod usage;
pub mod waits;
pub mod watch;
