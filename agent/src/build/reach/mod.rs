//! Counts a variant's changed lines, on a copy of its engine that is never timed.
//!
//! [`Difference`] finds the changed functions in the source. [`Instrumented`] is an engine whose
//! programs count them. A [`count::Count`] reads what they counted, however they were run.

mod count;
mod difference;
mod holders;
mod instrument;
mod listing;
mod object;
mod outline;
mod placement;
mod summary;
mod tokens;
mod unified;

pub use difference::{Difference, affects_programs};
pub use instrument::Instrumented;
