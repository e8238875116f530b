//! The pages of the patchbench dashboard. Views go in and HTML comes out; no store is known here.

mod agents;
mod assets;
mod cell;
mod chart;
mod diff;
pub mod follows;
mod grid;
mod layout;
pub mod links;
mod notices;
mod parts;
mod reach;
mod run;
mod runs;
pub mod schedule;
mod setup;
mod thread;
mod time_series;

pub use agents::agents;
pub use assets::Asset;
pub use cell::{CellDetails, cell, cell_in_view};
pub use layout::{CSRF_FIELD, User, Visit};
pub use notices::{error, sign_in};
pub use run::{RunDetails, confirm_deletion, run};
pub use runs::{RunList, runs};
pub use setup::Setup;
pub use thread::{Thread, thread};
