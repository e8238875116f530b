//! What is timed. Each kind of action has one file here.

mod autovacuum;
mod backlog;
mod command;
mod driver;
mod once;
mod pgbench;
mod pgbench_output;
mod planning;
mod query;
mod recovery;
mod session;
mod statement;
mod timed;

pub use timed::{Action, Tally};

use super::instance::Instance;
use super::job::Job;
use crate::os::seed::Seed;
use once::Repeated;
use patchbench_driver::{Load, Script};
use patchbench_model::Mode;
use patchbench_model::metrics::Planning;
use patchbench_model::workload::Timed;

/// pgbench's time includes connecting, which for more clients is a good part of a trial.
const MOST_CLIENTS_OF_PGBENCH: usize = 32;

/// The cell's action on these instances, which all get the same random stream from `seed`.
pub fn connect<'a>(
    job: &Job,
    mode: Mode,
    instances: &[Instance<'a>],
    seed: Seed,
) -> Box<dyn Action<'a> + 'a> {
    let load = |instance: &Instance| {
        let load = instance.plan.job.client.load().filter(|_| job.client.load().is_some())?;
        let cpus = instance.plan.shared_cpu.map_or_else(|| load.cpus.clone(), |cpu| vec![cpu]);
        Some(Load { seed: seed.0, cpus, ..load.clone() })
    };
    let mut loads = instances.iter().filter_map(load);
    let each = instances.iter();
    match &job.work.timed {
        Timed::Scripts(_) if uses_pgbench(job, mode, &instances[0]) => {
            Box::new(pgbench::Pgbench::new(&instances[0], loads.next(), seed))
        }
        Timed::Scripts(_) => Box::new(driver::Driver::connect(loads.collect(), instances)),
        Timed::Statement(_) if job.options.planning != Planning::Unmeasured => Box::new(
            Repeated::new(loads.zip(each).map(|(load, it)| planning::Planned::new(load, it))),
        ),
        Timed::Statement(_) => Box::new(Repeated::new(loads.map(statement::Statement::new))),
        Timed::Query(_) => Box::new(Repeated::new(loads.map(query::Query::new))),
        Timed::Command(_) => Box::new(Repeated::new(each.map(|_| command::Command))),
        Timed::Recovery(_) => Box::new(Repeated::new(each.map(|_| recovery::Recovery))),
        Timed::AutovacuumPass => Box::new(Repeated::new(each.map(|_| autovacuum::AutovacuumPass))),
        Timed::Backlog(_) => Box::new(Repeated::new(each.map(|_| backlog::CatchingUp))),
    }
}

/// The isolated mode prefers pgbench, which reviewers know, wherever that measures rightly.
fn uses_pgbench(job: &Job, mode: Mode, instance: &Instance) -> bool {
    let environment = instance.plan.environment;
    let is_under_test = environment.client_patches.times_own_pgbench(job, mode);
    let suits = !job.any_script(Script::copies_from_client)
        && !job.counts_in_variables()
        && job.work.clients <= MOST_CLIENTS_OF_PGBENCH;
    job.client.why_only_pgbench().is_some() || (mode == Mode::Isolated && (is_under_test || suits))
}
