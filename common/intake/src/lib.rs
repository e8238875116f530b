//! Reads specs, patches, archives, mails and CSVs as people bring them.

pub mod csv;
mod error;
mod file_names;
pub mod patch;
mod path;
mod plan;
mod reader;
mod script;
pub mod spec;
mod suggest;
pub mod text;
mod validate;

pub use error::Error;
pub use plan::{Selection, old_versions, patch_files, plan, plan_with_notes, thread, unplan};
pub use reader::{Entry, Reader};
pub use suggest::nearest;
pub use validate::{check_queueable, is_web, queue as validate_queue, validate};
