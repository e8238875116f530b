//! The searches, on simulated histories with seeded noise.

mod bisection;
mod history;
mod simulator;
mod words;
