//! A thin PostgreSQL client that runs pgbench scripts on several nodes in turns.
//!
//! [`Script`] parses, [`Sessions`] runs one transaction at a time and keeps the answers, and
//! [`Paired`] measures throughput. `docs/scripts.md` describes the language.

mod answer;
mod capture;
mod client;
mod error;
mod event_loop;
mod execution;
mod expression;
mod load;
mod paired;
mod program;
mod random;
mod replies;
mod script;
mod sessions;
mod system;
mod value;
mod variables;
mod wire;

pub use answer::{Answer, Transaction};
pub use error::{Error, ScriptError};
pub use execution::Execution;
pub use load::{Load, Target};
pub use paired::{Measurement, Options, Paired, Second, Turns};
pub use script::Script;
pub use sessions::Sessions;
pub use system::raise_file_limit;
