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
mod load;
mod paired;
mod program;
mod replies;
mod sessions;
mod system;
mod wire;

use patchbench_script::{expression, random, script, value, variables};

pub use answer::{Answer, Transaction};
pub use error::Error;
pub use execution::Execution;
pub use load::{Load, Target};
pub use paired::{Measurement, Options, Paired, Second, Turns};
pub use patchbench_script::{Script, ScriptError};
pub use sessions::Sessions;
pub use system::raise_file_limit;
