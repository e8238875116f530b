//! What is timed. Each kind of action has one file here.

mod driver;
mod once;
mod pgbench;
mod query;
mod statement;
mod timed;

pub use timed::{Action, Tally};

use super::environment::Environment;
use super::instance::Instance;
use super::job::{Client, Job};
use super::method::Method;
use crate::os::seed::Seed;
use once::Repeated;
use patchbench_driver::{Load, Script};
use patchbench_model::Mode;
use patchbench_model::workload::Timed;

/// The cell's action on these instances, which all get the same random stream from `seed`.
pub fn connect<'a>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    method: Method,
    instances: &mut [Instance<'a>],
    seed: Seed,
) -> Box<dyn Action<'a> + 'a> {
    let Client::Driver(load) = &job.client else {
        return Box::new(pgbench::Pgbench::new(environment, job, None, seed));
    };
    let mut load = Load { seed: seed.0, ..load.clone() };
    if let Some(cpu) = method.shared_cpu {
        load.cpus = vec![cpu];
        for instance in instances.iter_mut() {
            instance.attempt(|instance| instance.node.pin_new_backends(cpu));
        }
    }
    match &job.work.timed {
        Timed::Statement(_) => Box::new(Repeated::new(instances, |instance| {
            statement::Statement::open(&load, instance)
        })),
        Timed::Query(script) => Box::new(Repeated::new(instances, |instance| {
            query::Query::open(job, script, &load, instance)
        })),
        Timed::Scripts(_)
            if method.mode == Mode::Isolated && !job.any_script(Script::copies_from_client) =>
        {
            Box::new(pgbench::Pgbench::new(environment, job, Some(load), seed))
        }
        Timed::Scripts(_) => Box::new(driver::Driver::connect(job, load, instances)),
        _ => unreachable!("a job with no client's script is refused"),
    }
}
