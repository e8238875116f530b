//! What explains a difference. All of it is gathered outside the timed turns.

pub mod answers;
pub mod logs;
pub mod plans;
pub mod profile;
pub mod regress;
pub mod usage;
pub mod waits;
