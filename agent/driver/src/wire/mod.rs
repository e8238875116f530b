//! PostgreSQL's protocol on a non-blocking Unix socket.

mod connection;
mod inbox;
pub mod message;

pub use connection::{Connection, frame_copy_data};
