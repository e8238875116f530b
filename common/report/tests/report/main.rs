mod docs;
mod findings;
mod formats;
mod simulation;
mod simulator;
mod support;
mod tables;
mod verdicts;
