//! `agent doctor`.

use super::{Exit, print, terminal};
use crate::host::doctor::{self, Health};
use anyhow::Result;

pub fn main() -> Result<Exit> {
    let diagnoses = doctor::examine(&terminal::context(std::env::current_dir()?)?);
    let line = |diagnosis: &doctor::Diagnosis| {
        let mark = match diagnosis.health {
            Health::Fine => "ok",
            Health::Disturbs => "warning",
            Health::Blocks => "BLOCKS",
        };
        format!("{mark:<8} {:<13} {}\n", diagnosis.subject, diagnosis.text)
    };
    print(&diagnoses.iter().map(line).collect::<String>())?;
    Ok(if diagnoses.iter().any(|diagnosis| diagnosis.health == Health::Blocks) {
        Exit::Failed
    } else {
        Exit::Done
    })
}
