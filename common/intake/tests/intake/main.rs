//! The crate as its users meet it. These tests need git, diff, patch, tar, zip, gzip, bzip2 and xz.

mod apply;
mod csv;
mod docs;
mod file_patterns;
mod forms;
mod kinds;
mod limits;
mod options;
mod plan;
mod properties;
mod scripts;
mod series;
mod shapes;
mod spec;
mod suite;
mod support;
mod threads;
mod variables;
