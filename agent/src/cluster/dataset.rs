//! One variant's cluster with a workload's data: loaded once, restored before every trial.

use super::snapshot::Snapshot;
use super::{CLIENT, Config, DATA, Node, USER};
use crate::build::engine::Engine;
use crate::os::fault::Fault;
use crate::os::files;
use crate::workspace::Workspace;
use anyhow::Result;
use patchbench_model::Blob;
use std::os::unix::fs::PermissionsExt;
use tempfile::TempDir;

/// What initdb made. Each variant has its own, since a patch may change the catalogs.
pub struct Template(pub TempDir);

impl Template {
    pub fn init(workspace: &Workspace, engine: &Engine) -> Result<Self> {
        let folder = workspace.scratch.work_folder()?;
        let initdb = engine
            .command(&workspace.launcher, "initdb")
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
        workspace: &'a Workspace,
        mut config: Config<'a>,
        template: &Template,
        data_files: &[(&str, &Blob)],
        fill: impl FnOnce(&Node<'a>) -> Result<()>,
    ) -> Result<Self> {
        let (live, owner) = (workspace.scratch.work_folder()?, workspace.launcher.user());
        files::copy_tree(template.0.path(), live.path(), owner, |_| true)?;
        std::fs::set_permissions(
            files::inside(live.path(), DATA)?,
            std::fs::Permissions::from_mode(0o700),
        )?;
        files::create_dir(&files::inside(live.path(), CLIENT)?, owner)?;
        for (name, content) in data_files {
            for folder in [DATA, CLIENT] {
                files::write(live.path(), &format!("{folder}/{name}"), &content.0, owner)?;
            }
        }
        config.settings.insert("fsync".into(), "off".into());
        let mut node = Node::start(workspace, config, live.path())?;
        fill(&node).map_err(|error| Fault::Logged(node.explain(&error)))?;
        node.stop()?;
        Ok(Self { snapshot: Snapshot::take(live.path(), workspace.scratch.root())?, live })
    }

    pub fn start<'a>(&self, workspace: &'a Workspace, config: Config<'a>) -> Result<Node<'a>> {
        self.snapshot.restore(self.live.path(), workspace.launcher.user())?;
        Node::start(workspace, config, self.live.path())
    }
}
