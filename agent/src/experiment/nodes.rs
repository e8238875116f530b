//! A cell's further nodes: how they are made with the data, and started beside the primary.

use super::environment::Environment;
use super::job::Job;
use super::replication::Follower;
use super::scripts::SHELL;
use crate::cluster::dataset::Template;
use crate::cluster::monitor::{Monitor, literal};
use crate::cluster::{Config, DATA, DEFAULT_DATABASE, Node};
use crate::os::fault::Fault;
use crate::os::files;
use anyhow::{Context, Result, ensure};
use patchbench_model::options::{NodeOptions, PRIMARY};
use patchbench_model::spec::Role;
use std::time::{Duration, Instant};

/// The name of a node's slot, and of its subscription.
fn slot(index: usize) -> String {
    format!("node_{index}")
}

fn connection(node: &NodeOptions) -> String {
    format!("service={PRIMARY} application_name={}", node.name)
}

fn start<'a>(primary: &Node<'a>, index: usize, node: &NodeOptions) -> Result<Node<'a>> {
    let mut config: Config = primary.config().clone();
    // Only the primary has a standby that could confirm its commits.
    config.settings.remove("synchronous_standby_names");
    config
        .settings
        .extend(node.settings.iter().map(|(name, value)| (name.to_lowercase(), value.clone())));
    if node.role == Role::Standby {
        config.settings.insert("primary_conninfo".into(), connection(node));
        config.settings.insert("primary_slot_name".into(), slot(index));
    } else {
        config.database = DEFAULT_DATABASE.into();
    }
    primary.start_beside(index, &node.name, config)
}

/// Starts them all, in order, and returns once those that follow the primary have caught up.
pub fn start_all<'a>(
    environment: &Environment,
    job: &Job,
    primary: &Node<'a>,
) -> Result<Vec<Node<'a>>> {
    let mut started = Vec::new();
    for (index, options) in job.options.nodes.iter().enumerate() {
        let node = start(primary, index, options)?;
        if options.role != Role::Plain {
            Follower::connect(environment, primary, &node, options)?.catch_up()?;
        }
        started.push(node);
    }
    Ok(started)
}

/// Makes the further nodes of one variant while its primary is loaded.
pub struct Loader<'e, 'a> {
    environment: &'e Environment<'e>,
    job: &'e Job<'e>,
    template: &'e Template,
    timeout: Duration,
    running: Vec<Node<'a>>,
}

impl<'e, 'a> Loader<'e, 'a> {
    /// Plain nodes come first, so that the primary's setup can already reach them.
    pub fn before_setup(
        environment: &'e Environment<'e>,
        job: &'e Job<'e>,
        template: &'e Template,
        primary: &Node<'a>,
        timeout: Duration,
    ) -> Result<Self> {
        let mut loader = Self { environment, job, template, timeout, running: Vec::new() };
        loader.make(primary, |role| role == Role::Plain)?;
        Ok(loader)
    }

    /// Makes those that follow the primary, and stops all of them.
    pub fn after_setup(mut self, primary: &Node<'a>) -> Result<()> {
        if self.job.options.nodes.iter().any(|node| node.role == Role::Subscriber) {
            Monitor::beside_clients(primary)?
                .run("CREATE PUBLICATION patchbench FOR ALL TABLES")?;
        }
        self.make(primary, |role| role != Role::Plain)?;
        self.running.into_iter().try_for_each(Node::stop)
    }

    fn make(&mut self, primary: &Node<'a>, is_due: fn(Role) -> bool) -> Result<()> {
        for (index, options) in
            self.job.options.nodes.iter().enumerate().filter(|(_, it)| is_due(it.role))
        {
            let made = self.make_one(primary, index, options);
            self.running.push(made.with_context(|| format!("node {}", options.name))?);
        }
        Ok(())
    }

    fn make_one(
        &self,
        primary: &Node<'a>,
        index: usize,
        options: &NodeOptions,
    ) -> Result<Node<'a>> {
        let (folder, owner) =
            (primary.further_folder(index), self.environment.workspace.launcher.user());
        ensure!(!folder.is_symlink(), "{} leads out of its folder", folder.display());
        if options.role == Role::Standby {
            let backup = primary.own_client("pg_basebackup").timeout(self.timeout);
            let backup = backup.args([
                "--checkpoint=fast",
                "--no-sync",
                "--no-manifest",
                "--create-slot",
                "--slot",
            ]);
            backup
                .arg(slot(index))
                .arg("--pgdata")
                .arg(folder.join(DATA))
                .run("take a base backup")?;
            files::write(&folder, &format!("{DATA}/standby.signal"), b"", owner)?;
        } else {
            self.template.copy_to(&folder, owner)?;
        }
        let mut node = start(primary, index, options)?;
        let filled = self.fill(primary, &node, index, options);
        filled.map_err(|error| Fault::Logged(node.explain(&error)))?;
        Ok(node)
    }

    fn fill(&self, primary: &Node, node: &Node, index: usize, options: &NodeOptions) -> Result<()> {
        self.environment.scripts.run(node, self.job, &options.setup, self.timeout)?;
        if options.role == Role::Subscriber {
            if options.setup.is_empty() {
                let copy = format!(
                    "pg_dump --schema-only --no-publications --no-owner --no-acl --file=schema.dump service={PRIMARY} \
                     && psql -Xq --set=ON_ERROR_STOP=1 --file=schema.dump"
                );
                node.own_client(SHELL[0])
                    .args(&SHELL[1..])
                    .args(["-c", &copy])
                    .timeout(self.timeout)
                    .run("copy the schema")?;
            }
            self.subscribe(node, index, options)?;
        }
        if options.role != Role::Plain {
            Follower::connect(self.environment, primary, node, options)?.catch_up()?;
        }
        Ok(())
    }

    fn subscribe(&self, node: &Node, index: usize, options: &NodeOptions) -> Result<()> {
        let (monitor, started) = (Monitor::beside_clients(node)?, Instant::now());
        let (name, connection) = (slot(index), literal(&connection(options)));
        monitor.run(&format!(
            "CREATE SUBSCRIPTION {name} CONNECTION {connection} PUBLICATION patchbench"
        ))?;
        while monitor
            .value("SELECT count(*)::text FROM pg_subscription_rel WHERE srsubstate <> 'r'")?
            != "0"
        {
            super::replication::check_log(&node.log_from(0))?;
            ensure!(started.elapsed() < self.timeout, "it did not finish copying the tables");
            self.environment.workspace.cancel().sleep(Duration::from_millis(20))?;
        }
        Ok(())
    }
}
