//! A workload's C extension, built against one variant with PGXS.

use super::commands::Commands;
use super::engine::Engine;
use super::make;
use crate::os::files;
use crate::workspace::Workspace;
use anyhow::Result;
use patchbench_model::{Variant, Workload};

impl Engine {
    /// Installs the workload's extension, if it has one, into this copy.
    pub fn add_extension(
        &mut self,
        workspace: &Workspace,
        variant: &Variant,
        index: usize,
        workload: &Workload,
    ) -> Result<()> {
        let Some(folder) = &workload.spec.extension else { return Ok(()) };
        let work = workspace.scratch.work_folder()?;
        let prefix = format!("{}/", folder.trim_end_matches('/'));
        for (name, content) in &workload.files {
            if let Some(name) = name.strip_prefix(&prefix) {
                files::write(
                    work.path(),
                    &format!("source/{name}"),
                    &content.0,
                    workspace.launcher.user(),
                )?;
            }
        }
        let source = work.path().join("source");
        let variables = [
            "USE_PGXS=1".into(),
            "with_llvm=no".into(),
            format!("PG_CONFIG={}", self.bin.join("pg_config").display()),
            format!("DESTDIR={}/install", work.path().display()),
        ];
        let log = make::compile(
            make::make(&workspace.launcher, &source)
                .reads(&self.home)
                .writes(work.path())
                .envs(&variant.env)
                .args(variables)
                .arg("install"),
        )?;

        let installed = files::inside(work.path(), format!("install{}", self.home.display()))?;
        files::copy_tree(&installed, &self.home, None, |entry| !entry.path_is_symlink())?;
        let objects = files::inside(&self.home, format!("extension-{index}"))?;
        files::copy_tree(&files::inside(work.path(), "source")?, &objects, None, |_| true)?;
        let mut commands = Commands::default();
        commands.update(&log, &source);
        self.add_links(commands, &objects);
        self.has_extension = true;
        Ok(())
    }
}
