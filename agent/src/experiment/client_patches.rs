//! Whose client programs a run uses. They are the base's unless a variant changes them, since
//! otherwise the clients' layouts would be compared too.

use super::job::Job;
use crate::build::reach::Difference;
use patchbench_driver::Script;
use patchbench_model::{Measure, Mode};

/// What any variant changes of the client programs.
#[derive(Clone, Copy, PartialEq)]
pub enum ClientPatches {
    None,
    /// psql, or what the clients share apart from libpq.
    Others,
    /// pgbench or libpq, neither of which our driver uses.
    Pgbench,
}

impl ClientPatches {
    pub fn of(differences: &[Difference]) -> Self {
        let any_in = |folders: &[&str]| {
            let mut files = differences.iter().flat_map(|difference| &difference.files);
            files.any(|file| folders.iter().any(|folder| file.path.starts_with(folder)))
        };
        if any_in(&["src/interfaces/libpq/", "src/bin/pgbench/"]) {
            Self::Pgbench
        } else if any_in(&["src/bin/psql/", "src/fe_utils/"]) {
            Self::Others
        } else {
            Self::None
        }
    }

    /// A script that only pgbench can run starts programs, and those must be the variant's.
    pub fn uses_own_clients(self, job: &Job) -> bool {
        self != Self::None || job.client.why_only_pgbench().is_some()
    }

    /// Whether pgbench must run the cell, because the driver would bypass the changed code.
    pub fn needs_pgbench(self, job: &Job, measure: &Measure) -> bool {
        self == Self::Pgbench && measure.mode != Mode::Paired && can_use_pgbench(job)
    }

    /// Whether trials in this mode time each variant's own pgbench.
    pub fn times_own_pgbench(self, job: &Job, mode: Mode) -> bool {
        mode == Mode::Isolated && can_use_pgbench(job) && self.uses_own_clients(job)
    }

    /// The footer's phrase for a cell that times the variants' own clients.
    pub fn condition(self, job: &Job, mode: Mode) -> Option<String> {
        self.times_own_pgbench(job, mode)
            .then(|| "with each variant's own pgbench, psql and libpq".into())
    }
}

fn can_use_pgbench(job: &Job) -> bool {
    job.repeats_scripts() && !job.any_script(Script::copies_from_client)
}
