//! Runs the compiler again in an engine's own copy of its objects.

use super::commands::Command;
use super::engine::Engine;
use crate::os::files;
use crate::os::launcher::{Launch, Launcher};
use crate::workspace::Workspace;
use anyhow::{Context, Result};
use std::path::Path;

impl Engine {
    /// One of the build's tools, with the variables that the build had.
    pub(super) fn tool<'a>(&self, launcher: &'a Launcher, command: &Command) -> Result<Launch<'a>> {
        let (program, arguments) = command.words.split_first().context("an empty command")?;
        let folder = self.objects().join(&command.folder);
        Ok(launcher
            .subject(program, &folder)
            .reads(&self.home)
            .envs(&self.build_env)
            .args(arguments))
    }

    /// Links the program, module or library called `name`, and copies it to `install_as`.
    pub(super) fn link(
        &self,
        workspace: &Workspace,
        name: &str,
        link: &Command,
        install_as: Option<&Path>,
    ) -> Result<()> {
        let work = workspace.scratch.work_folder()?;
        let output = work.path().join(name);
        let linker = self.tool(&workspace.launcher, link)?.writes(work.path());
        linker.arg("-o").arg(&output).run(&format!("relink {name}"))?;
        install_as.map_or(Ok(()), |path| files::copy(&output, path, None))
    }
}
