//! One autovacuum worker's pass over the clients' database.

use super::once::{Executed, Execution};
use crate::cluster::monitor::{Monitor, literal};
use crate::experiment::instance::{Backends, Instance};
use anyhow::{Context, Result, ensure};
use std::time::{Duration, Instant};

/// The launcher visits every database once a second, so by then it has had several turns.
const PATIENCE: Duration = Duration::from_secs(5);
const NO_WORK: &str = "autovacuum found too little to do; have the setup change or delete more rows than its thresholds ask for";

pub struct AutovacuumPass;

impl Execution for AutovacuumPass {
    /// Both ends of the pass are the node's own timestamps, so the polling adds no error.
    fn execute(&mut self, instance: &mut Instance) -> Result<Executed> {
        let environment = instance.plan.environment;
        let (cancel, timeout) =
            (environment.workspace.cancel(), environment.plan.measure.timeout.0);
        let monitor = Monitor::apart(instance.primary()?)?;
        let workers = format!(
            "SELECT backend_start::text FROM pg_stat_activity WHERE backend_type = 'autovacuum worker' AND datname = {}",
            literal(&instance.plan.config.database)
        );
        monitor.run("ALTER SYSTEM SET autovacuum_naptime = 1")?;
        monitor.run("ALTER SYSTEM SET autovacuum = on")?;
        instance.begin_timing(Backends::Passing);
        monitor.run("SELECT pg_reload_conf()")?;
        let waiting = Instant::now();
        let start = loop {
            if let Some(start) = monitor.rows(&workers)?.concat().pop() {
                break start;
            }
            ensure!(waiting.elapsed() < PATIENCE, NO_WORK);
            cancel.sleep(Duration::from_millis(2))?;
        };
        while monitor.rows(&workers)?.concat().contains(&start) {
            ensure!(
                waiting.elapsed() < timeout,
                "autovacuum ran for {} s; raise `timeout` if it needs longer",
                timeout.as_secs()
            );
            cancel.sleep(Duration::from_millis(20))?;
        }
        instance.end_timing();
        let seconds = Monitor::beside_clients(instance.primary()?)?.value(&format!(
            "SELECT extract(epoch FROM max(greatest(last_autovacuum, last_autoanalyze)) - {}::timestamptz)::text
             FROM pg_stat_user_tables",
            literal(&start)
        ))?;
        let elapsed = seconds.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
        Ok(Executed::taking(elapsed.context(NO_WORK)?))
    }
}
