//! A variant's own copy of its install, in the run's scratch folder.
//!
//! Children may be unable to reach the cache, and each round replaces the programs in this copy.

use super::link::{self, Link};
use super::recipe::Recipe;
use super::{Build, INSTALL, PREFIX};
use crate::os::fault::bad_input;
use crate::os::files;
use crate::os::launcher::{Launch, Launcher};
use crate::workspace::Workspace;
use anyhow::{Context, Result};
use patchbench_model::provenance::BuildInfo;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Engine {
    /// Holds everything of this variant that children only read.
    pub home: PathBuf,
    pub bin: PathBuf,
    /// The loadable modules.
    pub modules: PathBuf,
    libraries: PathBuf,
    pub info: BuildInfo,
    /// By the name of the file that each makes; their folders are absolute.
    pub links: BTreeMap<String, Link>,
}

impl Engine {
    pub fn from_build(
        workspace: &Workspace,
        variant: usize,
        build: &Build,
        recipe: &Recipe,
    ) -> Result<Self> {
        let home = home(workspace, variant)?;
        let (install, objects) = (home.join("pgsql"), home.join("objects"));
        files::link_tree(
            &files::inside(&build.0.path, format!("{INSTALL}/{PREFIX}"))?,
            &install,
            |_| true,
        )?;
        let is_link_input = |name: &str| {
            link::is_object(name)
                || [".a", ".so", ".list", ".map"].iter().any(|ending| name.ends_with(ending))
                || name.contains(".so.")
        };
        files::link_tree(&build.tree()?, &objects, |entry| {
            entry.file_type().is_dir() || is_link_input(&entry.file_name().to_string_lossy())
        })?;
        let (bin, libraries) = (files::inside(&install, "bin")?, files::inside(&install, "lib")?);
        let mut engine = Self {
            home,
            bin,
            modules: libraries.clone(),
            libraries,
            info: BuildInfo::default(),
            links: BTreeMap::new(),
        };
        engine.add_links(build.links()?, &objects);
        let version = engine
            .command(&workspace.launcher, "postgres")
            .arg("--version")
            .run("start the built server")?;
        engine.info = BuildInfo {
            version: version_in(&version),
            commit: recipe.commit().map(str::to_owned),
            compiler: recipe.compiler().into(),
            cflags: recipe.effective_cflags(),
            tree_sha256: recipe.tree.sha256.clone(),
            configure: recipe.configure.clone(),
            patch_notes: recipe.changes.notes.clone(),
            ..BuildInfo::default()
        };
        Ok(engine)
    }

    pub fn from_install(workspace: &Workspace, variant: usize, install: &Path) -> Result<Self> {
        let config = describe_install(&workspace.launcher, install)?;
        let entry =
            |key: &str| config.get(key).with_context(|| format!("pg_config does not report {key}"));
        let home = home(workspace, variant)?;
        // The programs find their other folders by relative paths, so the copy keeps those.
        let copy = |key: &str, keep: fn(&walkdir::DirEntry) -> bool| {
            let original = Path::new(entry(key)?);
            let copy = home.join("root").join(original.strip_prefix("/")?);
            if original.is_dir() {
                files::copy_tree(original, &copy, None, keep)?;
            }
            anyhow::Ok(copy)
        };
        let bin = copy("BINDIR", |_| true)?;
        let modules = copy("PKGLIBDIR", |entry| entry.file_name() != "bitcode")?;
        copy("SHAREDIR", |_| true)?;
        copy("INCLUDEDIR-SERVER", |_| true)?;
        let is_private =
            Path::new(entry("LIBDIR")?).parent() == Path::new(entry("BINDIR")?).parent();
        let libraries = if is_private {
            copy("LIBDIR", |entry| !entry.file_type().is_dir())?
        } else {
            modules.clone()
        };
        let is_notable = |flag: &&str| {
            ["-O", "-march", "-mtune", "-flto"].iter().any(|prefix| flag.starts_with(prefix))
        };
        let cflags = entry("CFLAGS")?.split(' ').filter(is_notable).collect::<Vec<_>>().join(" ");
        let info = BuildInfo {
            version: version_in(entry("VERSION")?),
            compiler: format!("prebuilt, {}", entry("CC")?),
            cflags,
            ..BuildInfo::default()
        };
        Ok(Self { home, bin, modules, libraries, info, links: BTreeMap::new() })
    }

    pub(super) fn add_links(&mut self, links: Vec<Link>, objects: &Path) {
        self.links.extend(links.into_iter().map(|link| {
            (link.output.clone(), Link { folder: objects.join(&link.folder), ..link })
        }));
    }

    /// One of its programs, with its own libraries and no other variant's.
    pub fn command<'a>(&self, launcher: &'a Launcher, program: &str) -> Launch<'a> {
        launcher
            .subject(self.bin.join(program), &self.home)
            .reads(&self.home)
            .env("LD_LIBRARY_PATH", &self.libraries)
    }

    /// The compiler obeys the last `-O`, and optimises nothing without one.
    pub fn is_optimized(&self) -> bool {
        let level = self.info.cflags.split_whitespace().rfind(|flag| flag.starts_with("-O"));
        level.is_some_and(|level| level != "-O0" && level != "-Og")
    }
}

/// Of equal length for all variants, since a path's length can shift a process's stack.
fn home(workspace: &Workspace, variant: usize) -> Result<PathBuf> {
    workspace.scratch.folder(&format!("v{variant:03}"))
}

/// What `pg_config` says about a prebuilt install.
pub fn describe_install(launcher: &Launcher, install: &Path) -> Result<BTreeMap<String, String>> {
    let bin = [install.join("bin"), install.into()]
        .into_iter()
        .find(|bin| bin.join("postgres").is_file());
    let bin = bin.ok_or_else(|| {
        bad_input(format!("{} is no PostgreSQL install: it has no bin/postgres", install.display()))
    })?;
    if let Some(missing) = ["pg_config", "initdb", "psql", "pgbench"]
        .into_iter()
        .find(|program| !bin.join(program).is_file())
    {
        return Err(bad_input(format!(
            "{} lacks {missing}; install that version's client and contrib packages",
            bin.display()
        )));
    }
    let config = launcher.tool(bin.join("pg_config")).run("run pg_config")?;
    Ok(config
        .lines()
        .filter_map(|line| line.split_once(" = "))
        .map(|(key, value)| (key.into(), value.into()))
        .collect())
}

pub fn version_in(text: &str) -> String {
    text.split_whitespace()
        .find(|word| word.starts_with(|first: char| first.is_ascii_digit()))
        .unwrap_or("unknown")
        .into()
}
