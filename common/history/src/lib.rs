//! Speed along a repository's history. No I/O happens here.
//!
//! All of it is made of ordinary runs that compare two commits. A [`Search`] says which two come
//! next, and is told what came out. The agent carries its orders out at once, and a server queues
//! them.

mod bisection;
mod commit;
mod comparison;
pub mod farm;
mod history;
mod levels;
mod order;
mod table;

pub use bisection::{Bisection, Ending, Outcome, Step};
pub use commit::{Commit, MOST_COMMITS};
pub use comparison::{Change, Comparison, Series};
pub use history::{History, MOST_POINTS, Point};
pub use levels::{Level, levels};
pub use order::{Effort, Order, Search};
pub use table::table;
