//! One variant's cluster with a workload's data: loaded once, restored before every trial.

use super::snapshot::Snapshot;
use super::{CLIENT, Cluster, Config, DATA, USER};
use crate::build::engine::Engine;
use crate::context::Context;
use crate::fault::Fault;
use crate::files;
use anyhow::Result;
use patchbench_model::Blob;
use std::os::unix::fs::PermissionsExt;
use tempfile::TempDir;

/// What initdb made. Each variant has its own, since a patch may change the catalogs.
pub struct Template(pub TempDir);

impl Template {
    pub fn init(context: &Context, engine: &Engine) -> Result<Self> {
        let folder = context.scratch.work_folder()?;
        let initdb = engine
            .command(context, "initdb")
            .writes(folder.path())
            .arg("-D")
            .arg(folder.path().join(DATA));
        initdb
            .args([
                "--username",
                USER,
                "--auth=trust",
                "--locale=C",
                "--encoding=UTF8",
                "--no-sync",
            ])
            .timeout(std::time::Duration::from_secs(600))
            .run("run initdb")?;
        Ok(Self(folder))
    }
}

pub struct Dataset {
    live: TempDir,
    snapshot: Snapshot,
}

impl Dataset {
    pub fn load<'a>(
        context: &'a Context,
        mut config: Config<'a>,
        template: &Template,
        data_files: &[(&str, &Blob)],
        fill: impl FnOnce(&Cluster<'a>) -> Result<()>,
    ) -> Result<Self> {
        let (live, owner) = (context.scratch.work_folder()?, context.launcher.user());
        files::copy_tree(template.0.path(), live.path(), owner, |_| true)?;
        std::fs::set_permissions(
            files::inside(live.path(), DATA)?,
            std::fs::Permissions::from_mode(0o700),
        )?;
        files::create_dir(&files::inside(live.path(), CLIENT)?, owner)?;
        for (name, content) in data_files {
            for folder in [DATA, CLIENT] {
                files::write(live.path(), &format!("{folder}/{name}"), &content.0, false, owner)?;
            }
        }
        config.settings.insert("fsync".into(), "off".into());
        let mut cluster = Cluster::start(context, config, live.path())?;
        fill(&cluster).map_err(|error| Fault::Logged(cluster.explain(&error)))?;
        cluster.stop()?;
        Ok(Self { snapshot: Snapshot::take(live.path(), context.scratch.root())?, live })
    }

    pub fn start<'a>(&self, context: &'a Context, config: Config<'a>) -> Result<Cluster<'a>> {
        self.snapshot.restore(self.live.path(), context.launcher.user())?;
        Cluster::start(context, config, self.live.path())
    }
}
