//! The language of pgbench scripts, as `docs/scripts.md` describes it. The driver runs scripts, and
//! the schedule form checks them. No I/O happens here.

mod error;
pub mod expression;
pub mod random;
pub mod script;
pub mod value;
pub mod variables;

pub use error::ScriptError;
pub use script::Script;

/// A length of time, or a reading of the monotonic clock.
pub type Nanos = u64;

pub const SECOND: Nanos = 1_000_000_000;
