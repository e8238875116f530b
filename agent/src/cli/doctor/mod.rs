//! `agent doctor`.

mod checks;

use super::{Exit, print, terminal};
use anyhow::Result;
use checks::Health;

pub fn main() -> Result<Exit> {
    let diagnoses = {
        let runner = terminal::runner(std::env::current_dir()?)?;
        checks::examine(&runner.workspace, &runner.cache)
    };
    let line = |diagnosis: &checks::Diagnosis| {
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
