//! The workloads' files on disk, and how psql and pgbench run them.

use super::job::Job;
use crate::cluster::Node;
use crate::os::launcher::Launch;
use crate::os::{fault, files};
use crate::workspace::scratch::Scratch;
use anyhow::Result;
use patchbench_model::Plan;
use std::path::PathBuf;
use std::time::Duration;

pub struct Scripts {
    folder: PathBuf,
    client_cpus: Vec<usize>,
}

impl Scripts {
    pub fn write(scratch: &Scratch, plan: &Plan) -> Result<Self> {
        let folder = scratch.folder("scripts")?;
        for (index, workload) in plan.workloads.iter().enumerate() {
            for (name, content) in &workload.files {
                files::write(&folder, &format!("{index}/{name}"), &content.0, None)?;
            }
        }
        Ok(Self { folder, client_cpus: plan.measure.client_cpus.clone() })
    }

    /// Runs psql scripts, and `*.pgbench` scripts once.
    pub fn run(&self, node: &Node, job: &Job, names: &[String], timeout: Duration) -> Result<()> {
        for name in names {
            let client = if name.ends_with(".pgbench") {
                self.pgbench(node, job, [(name, 1)]).arg("--transactions=1")
            } else {
                let variables =
                    job.work.variables.iter().map(|(name, value)| format!("--set={name}={value}"));
                let psql = node.client("psql").reads(&self.folder).args([
                    "--no-psqlrc",
                    "--quiet",
                    "--output=/dev/null",
                    "--set=ON_ERROR_STOP=1",
                ]);
                psql.args(variables).arg("--file").arg(self.path(job, name))
            };
            let ran = client.timeout(timeout).run(&format!("run {name}"));
            ran.map_err(|error| self.shorten_paths(job, &error))?;
        }
        Ok(())
    }

    /// pgbench on these scripts, each with its weight.
    pub fn pgbench<'a, 'n>(
        &self,
        node: &Node<'a>,
        job: &Job,
        scripts: impl IntoIterator<Item = (&'n String, u32)>,
    ) -> Launch<'a> {
        let variables =
            job.work.variables.iter().map(|(name, value)| format!("--define={name}={value}"));
        let files = scripts
            .into_iter()
            .map(|(name, weight)| format!("--file={}@{weight}", self.path(job, name).display()));
        let pgbench = node.client("pgbench").reads(&self.folder).on_cpus(&self.client_cpus);
        pgbench.arg("--no-vacuum").args(variables).args(files)
    }

    fn path(&self, job: &Job, name: &str) -> PathBuf {
        self.folder.join(job.workload_index.to_string()).join(name)
    }

    /// Names scripts as the user did, not by their place in the scratch folder.
    pub fn shorten_paths(&self, job: &Job, error: &anyhow::Error) -> anyhow::Error {
        let (failure, folder) = (fault::failure(error), self.path(job, "").display().to_string());
        fault::logged(failure.cause.replace(&folder, ""), failure.log.replace(&folder, ""))
    }
}
