//! What stays the same through all rounds: the engines, their templates and the scripts on disk.

use super::job::Job;
use crate::build::engine::Engine;
use crate::cluster::dataset::{Dataset, Template};
use crate::cluster::{Cluster, Config};
use crate::context::Context;
use crate::fault::bad_input;
use crate::launcher::Launch;
use crate::{files, parallel};
use anyhow::{Context as _, Result};
use patchbench_model::Plan;
use std::path::PathBuf;
use std::time::Duration;

pub struct Lab<'a> {
    pub context: &'a Context,
    pub plan: &'a Plan,
    pub engines: &'a [Engine],
    pub templates: Vec<Template>,
    scripts: PathBuf,
}

impl<'a> Lab<'a> {
    pub fn new(context: &'a Context, plan: &'a Plan, engines: &'a [Engine]) -> Result<Self> {
        context.step("running initdb");
        let scripts = context.scratch.folder("scripts")?;
        for (index, workload) in plan.workloads.iter().enumerate() {
            for (name, content) in &workload.files {
                files::write(&scripts, &format!("{index}/{name}"), &content.0, false, None)?;
            }
        }
        let init = |(variant, engine): (&patchbench_model::Variant, _)| {
            Template::init(context, engine).with_context(|| format!("variant {}", variant.name))
        };
        let templates = parallel::each(plan.variants.iter().zip(engines), init)
            .into_iter()
            .collect::<Result<_>>()?;
        Ok(Self { context, plan, engines, templates, scripts })
    }

    pub fn config(&self, job: &Job, variant: usize) -> Config<'a> {
        Config {
            engine: &self.engines[variant],
            clients: &self.engines[0],
            settings: job.settings(&self.plan.variants[0], &self.plan.variants[variant]),
            env: &self.plan.variants[variant].env,
            cpus: &self.plan.measure.server_cpus,
            traces_modules: false,
        }
    }

    pub fn load_data(&self, job: &Job, variant: usize) -> Result<Dataset> {
        let data_files = job
            .work
            .data_files
            .iter()
            .map(|name| Ok((name.as_str(), job.workload.file(name).map_err(bad_input)?)));
        // Loading is allowed sixty times as long as a transaction.
        let timeout = self.plan.measure.timeout.0 * 60;
        Dataset::load(
            self.context,
            self.config(job, variant),
            &self.templates[variant],
            &data_files.collect::<Result<Vec<_>>>()?,
            |cluster| {
                if let Some(scale) = job.work.scale {
                    cluster
                        .client("pgbench")
                        .args(["--initialize", "--quiet", &format!("--scale={scale}")])
                        .timeout(timeout)
                        .run("load pgbench's tables")?;
                }
                self.run_untimed(cluster, job, &job.work.setup, timeout)?;
                self.run_untimed(cluster, job, &job.work.reset, timeout)
            },
        )
    }

    /// Runs psql scripts, and `*.pgbench` scripts once.
    pub fn run_untimed(
        &self,
        cluster: &Cluster<'a>,
        job: &Job,
        scripts: &[String],
        timeout: Duration,
    ) -> Result<()> {
        for name in scripts {
            let client = if name.ends_with(".pgbench") {
                self.pgbench(cluster, job, [(name, 1)]).arg("--transactions=1")
            } else {
                let variables =
                    job.work.variables.iter().map(|(name, value)| format!("--set={name}={value}"));
                let psql = cluster.client("psql").reads(&self.scripts).args([
                    "--no-psqlrc",
                    "--quiet",
                    "--output=/dev/null",
                    "--set=ON_ERROR_STOP=1",
                ]);
                psql.args(variables).arg("--file").arg(self.script(job, name))
            };
            client
                .timeout(timeout)
                .run(&format!("run {name}"))
                .map_err(|error| self.shorten_paths(job, &error))?;
        }
        Ok(())
    }

    pub fn pgbench<'n>(
        &self,
        cluster: &Cluster<'a>,
        job: &Job,
        scripts: impl IntoIterator<Item = (&'n String, u32)>,
    ) -> Launch<'a> {
        let variables =
            job.work.variables.iter().map(|(name, value)| format!("--define={name}={value}"));
        let files = scripts
            .into_iter()
            .map(|(name, weight)| format!("--file={}@{weight}", self.script(job, name).display()));
        cluster
            .client("pgbench")
            .reads(&self.scripts)
            .on_cpus(&self.plan.measure.client_cpus)
            .arg("--no-vacuum")
            .args(variables)
            .args(files)
    }

    fn script(&self, job: &Job, name: &str) -> PathBuf {
        self.scripts.join(job.workload_index.to_string()).join(name)
    }

    /// Names scripts as the user did, not by their place in the scratch folder.
    pub fn shorten_paths(&self, job: &Job, error: &anyhow::Error) -> anyhow::Error {
        let (failure, folder) =
            (crate::fault::failure(error), self.script(job, "").display().to_string());
        crate::fault::logged(failure.cause.replace(&folder, ""), failure.log.replace(&folder, ""))
    }
}
