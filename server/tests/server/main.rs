//! The `server` program as its users and agents meet it.

/// Makes a test on each store of each function that takes a farm.
macro_rules! on_both_stores {
    ($($story:ident),* $(,)?) => {$(
        mod $story {
            use crate::support::{Farm, Store};

            #[test]
            fn sled() {
                super::$story(Farm::new(Store::Sled));
            }

            #[test]
            fn postgres() {
                super::$story(Farm::new(Store::Postgres));
            }
        }
    )*};
}

mod access;
mod deletion;
mod docs;
mod follows;
mod formats;
mod front_page;
mod leases;
mod limits;
mod operations;
mod pushes;
mod queue;
mod search;
mod sessions;
#[path = "../support/mod.rs"]
pub mod support;
mod transfer;
mod versions;
