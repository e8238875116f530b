//! PostgreSQL built from a recipe, at most once per cache.

mod commands;
mod derive;
pub mod engine;
mod extension;
mod features;
pub mod layout;
mod link;
pub mod make;
mod manifest;
pub mod nearest;
pub mod reach;
pub mod recipe;
mod stale;

use crate::os::capacity::{self, MB};
use crate::os::files;
use crate::os::launcher::Launcher;
use crate::workspace::cache::{Cache, Entry, Section};
use crate::workspace::lock::Locks;
use crate::workspace::{Observer, Workspace};
use anyhow::{Context, Result};
use commands::Commands;
use manifest::Manifest;
use recipe::Recipe;
use std::path::{Path, PathBuf};

pub const SERVER: &str = "postgres";
/// Every build has these, since trials start with their data in the cache.
const STANDARD_CONTRIB: [&str; 1] = ["pg_prewarm"];
/// The same for every build, so that builds differ only by their source and flags. Installs can be moved.
const PREFIX: &str = "usr/local/pgsql";
const TREE: &str = "tree";
const INSTALL: &str = "install";
const COMMANDS: &str = "commands.json";

/// A cache entry: the built tree with its objects, the install, and the commands that made them.
pub struct Build(Entry);

impl Build {
    fn tree(&self) -> Result<PathBuf> {
        files::inside(&self.0.path, TREE)
    }

    /// Copies the built tree to where make can go on in it.
    pub fn copy_tree(&self, launcher: &Launcher, to: &Path) -> Result<()> {
        derive::copy_built_tree(launcher.user(), &self.tree()?, to)
    }

    fn commands(&self) -> Result<Commands> {
        Ok(serde_json::from_slice(&files::read(&self.0.path.join(COMMANDS))?)?)
    }
}

/// What sets the build in this cache entry apart, each part after a comma.
pub fn about(entry: &Path) -> String {
    let parts = Manifest::read(entry).map(|manifest| manifest.about).unwrap_or_default();
    parts.iter().map(|part| format!(", {part}")).collect()
}

/// Makes builds for one run, and keeps them in the cache.
#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub cache: &'a Cache,
    pub workspace: &'a Workspace,
    pub observer: &'a dyn Observer,
}

impl<'a> Builder<'a> {
    pub fn locks(self) -> Locks<'a> {
        Locks { cancel: self.workspace.cancel(), observer: self.observer }
    }
}

/// Takes the build from the cache, derives it from the nearest one, or makes it from scratch.
pub fn obtain(builder: Builder, name: &str, recipe: &Recipe) -> Result<Build> {
    let Builder { cache, workspace: Workspace { launcher, scratch }, observer } = builder;
    let entry = cache.obtain(builder.locks(), scratch, Section::Builds, &recipe.key(), |work| {
        let manifest = Manifest::of(recipe)?;
        let parent = match (nearest::build(builder, recipe, &manifest)?, recipe.parent()) {
            (None, Some(base)) => Some(obtain(builder, &format!("the base of {name}"), &base)?),
            (nearest, _) => nearest,
        };
        let _host = builder.locks().host_for_building()?;
        for folder in [work, cache.root()] {
            capacity::require_disk(folder, 600 * MB, "a build")?;
        }
        let tree = work.join(TREE);
        let started = std::time::Instant::now();
        let inherited = match &parent {
            Some(build) => {
                observer.step(&format!("building {name} from the nearest cached build"));
                build.copy_tree(launcher, &tree)?;
                let (commands, old) = (build.commands()?, Manifest::read(&build.0.path)?);
                let paths = manifest.differences(&old).into_iter();
                let changes = paths.map(|path| (path.clone(), recipe.file(path))).collect();
                let is_source = |path: &Path| old.files.contains_key(&*path.to_string_lossy());
                stale::remove(&tree, &commands, &changes, &is_source)?;
                derive::apply(launcher.user(), &tree, &changes)?;
                commands
            }
            None => {
                observer.step(&format!("building {name} from scratch, which takes some minutes"));
                files::copy_tree(&recipe.tree.root, &tree, launcher.user(), |_| true)?;
                derive::apply(launcher.user(), &tree, &recipe.changes.files)?;
                configure(launcher, recipe, &tree).with_context(|| format!("variant {name}"))?;
                Commands::default()
            }
        };
        let commands = compile_and_install(launcher, recipe, work, inherited)
            .with_context(|| format!("variant {name}"))?;
        files::write(work, COMMANDS, &serde_json::to_vec(&commands)?, None)?;
        manifest.write(work)?;
        observer.log(&format!("built {name} in {:.0} s", started.elapsed().as_secs_f64()));
        Ok(())
    })?;
    Ok(Build(entry))
}

fn configure(launcher: &Launcher, recipe: &Recipe, tree: &Path) -> Result<()> {
    // Without --enable-depend, a changed header would silently leave stale objects.
    let required = [
        &format!("--prefix=/{PREFIX}"),
        "--disable-rpath",
        "--enable-depend",
        "--enable-option-checking=fatal",
    ];
    let configure =
        launcher.subject("sh", tree).writes(tree).envs(&recipe.env).env("CFLAGS", &recipe.cflags);
    configure
        .arg("./configure")
        .args(features::defaults_beside(&recipe.configure))
        .args(&recipe.configure)
        .args(required)
        .run("configure")
        .map(drop)
}

fn compile_and_install(
    launcher: &Launcher,
    recipe: &Recipe,
    work: &Path,
    mut commands: Commands,
) -> Result<Commands> {
    let tree = work.join(TREE);
    let contrib = STANDARD_CONTRIB.into_iter().chain(recipe.contrib.iter().map(String::as_str));
    let contrib = contrib.filter(|it| recipe.has_contrib(it)).map(|it| format!("contrib/{it}"));
    for folder in std::iter::once(".".to_owned()).chain(contrib) {
        let make =
            || make::make(launcher, &tree).writes(work).envs(&recipe.env).args(["-C", &folder]);
        let log = make::compile(make())?;
        commands.update(&log, &tree);
        make::compile(
            make().arg("install").arg(format!("DESTDIR={}", work.join(INSTALL).display())),
        )?;
    }
    commands.retain_existing(&tree);
    Ok(commands)
}
