//! Reads specs, patches, archives, mails and CSVs as people bring them.

mod error;
pub mod text;

pub use error::Error;
