//! A variant's own copy of its install, in the run's scratch folder.
//!
//! Children may be unable to reach the cache, and each round replaces the programs in this copy.

use super::commands::{Command, Commands, is_object};
use super::recipe::{self, Recipe};
use super::{Build, INSTALL, PREFIX, features};
use crate::os::fault::bad_input;
use crate::os::files;
use crate::os::launcher::{Launch, Launcher};
use crate::source::configured::relocate;
use crate::workspace::Workspace;
use anyhow::{Context, Result};
use patchbench_model::Variant;
use patchbench_model::provenance::BuildInfo;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const OBJECTS: &str = "objects";

pub struct Engine {
    /// Holds everything of this variant that children only read.
    pub home: PathBuf,
    pub bin: PathBuf,
    /// The loadable modules.
    pub modules: PathBuf,
    libraries: PathBuf,
    pub info: BuildInfo,
    /// By the name of the file that each makes; their folders are absolute.
    pub(super) links: BTreeMap<String, Command>,
    pub(super) build_env: BTreeMap<String, String>,
    pub(super) has_extension: bool,
    /// Where the programs of an instrumented engine write their counts.
    counts_folder: Option<PathBuf>,
}

impl Engine {
    pub fn from_build(
        workspace: &Workspace,
        variant: usize,
        build: &Build,
        recipe: &Recipe,
    ) -> Result<Self> {
        let home = home(workspace, variant)?;
        let (install, objects) = (home.join("pgsql"), home.join(OBJECTS));
        files::link_tree(
            &files::inside(&build.0.path, format!("{INSTALL}/{PREFIX}"))?,
            &install,
            |_| true,
        )?;
        let is_link_input = |name: &str| {
            is_object(name)
                || [".a", ".so", ".list", ".map"].iter().any(|ending| name.ends_with(ending))
                || name.contains(".so.")
        };
        let (tree, commands) = (build.tree()?, build.commands()?);
        let folders = commands.folders_in(&tree);
        files::link_tree(&tree, &objects, |entry| {
            folders.contains(entry.path()) || is_link_input(&entry.file_name().to_string_lossy())
        })?;
        let (bin, libraries) = (files::inside(&install, "bin")?, files::inside(&install, "lib")?);
        let mut engine = Self::new(home, bin, libraries.clone(), libraries, recipe.env.clone());
        engine.add_links(commands, &objects);
        let version = engine
            .command(&workspace.launcher, "postgres")
            .arg("--version")
            .run("start the built server")?;
        engine.info = BuildInfo {
            version: version_in(&version),
            commit: recipe.commit().map(str::to_owned),
            compiler: recipe.compiler().into(),
            cflags: recipe.effective_cflags(),
            tree_sha256: recipe.named_tree().sha256.clone(),
            configure: recipe.configure.clone(),
            default_configure: features::defaults_beside(&recipe.configure),
            patch_notes: recipe.changes.notes.clone(),
            ..BuildInfo::default()
        };
        Ok(engine)
    }

    pub fn from_install(
        workspace: &Workspace,
        index: usize,
        variant: &Variant,
        install: &Path,
    ) -> Result<Self> {
        let config = describe_install(&workspace.launcher, install)?;
        let entry =
            |key: &str| config.get(key).with_context(|| format!("pg_config does not report {key}"));
        let home = home(workspace, index)?;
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
        let chooses_feature = |flag: &String| {
            ["--with", "--enable-", "--disable-"].iter().any(|prefix| flag.starts_with(prefix))
                && !flag.contains('/')
        };
        let configure = config.get("CONFIGURE").and_then(|it| shlex::split(it)).unwrap_or_default();
        let info = BuildInfo {
            version: version_in(entry("VERSION")?),
            compiler: format!("prebuilt, {}", entry("CC")?),
            cflags,
            default_configure: configure.into_iter().filter(chooses_feature).collect(),
            ..BuildInfo::default()
        };
        Ok(Self { info, ..Self::new(home, bin, modules, libraries, recipe::build_env(variant)) })
    }

    fn new(
        home: PathBuf,
        bin: PathBuf,
        modules: PathBuf,
        libraries: PathBuf,
        build_env: BTreeMap<String, String>,
    ) -> Self {
        let (info, links, has_extension, counts_folder) = Default::default();
        Self { home, bin, modules, libraries, info, links, build_env, has_extension, counts_folder }
    }

    /// A copy that also has the sources, and whose programs may write in `counts_folder`.
    pub(super) fn copy_for_counting(
        &self,
        build: &Build,
        commands: &Commands,
        counts_folder: &Path,
    ) -> Result<Self> {
        let home = self.home.with_extension("counting");
        files::link_tree(&self.home, &home, |it| it.depth() > 1 || it.file_name() != OBJECTS)?;
        let (tree, objects) = (build.tree()?, home.join(OBJECTS));
        let (folders, contrib) = (commands.folders_in(&tree), tree.join("contrib"));
        // Making and removing a folder takes milliseconds on some disks, and most are not needed.
        let is_needed = |entry: &walkdir::DirEntry| {
            let unused = ["doc", "po", "test", "tools", "sql", "expected", "t", "config.status"];
            !unused.iter().any(|it| entry.file_name() == *it)
                && (entry.path().parent() != Some(&contrib) || folders.contains(entry.path()))
        };
        files::link_tree(&tree, &objects, is_needed)?;
        // Relocating writes in this file, which must not be the cache's own.
        let global = |tree| files::inside(tree, "src/Makefile.global");
        files::copy(&global(&tree)?, &global(&objects)?, None)?;
        relocate(&objects)?;
        let moved = |path: &Path| anyhow::Ok(home.join(path.strip_prefix(&self.home)?));
        let (bin, modules) = (moved(&self.bin)?, moved(&self.modules)?);
        let libraries = moved(&self.libraries)?;
        Ok(Self {
            info: self.info.clone(),
            has_extension: self.has_extension,
            counts_folder: Some(counts_folder.into()),
            ..Self::new(home, bin, modules, libraries, self.build_env.clone())
        })
    }

    /// The build's tree, as far as this engine needs it.
    pub(super) fn objects(&self) -> PathBuf {
        self.home.join(OBJECTS)
    }

    pub(super) fn add_links(&mut self, commands: Commands, objects: &Path) {
        self.links.extend(commands.links.into_iter().filter_map(|(output, link)| {
            let name = output.file_name()?.to_str()?.to_owned();
            Some((name, Command { folder: objects.join(&link.folder), ..link }))
        }));
    }

    /// The file of the program, module or library with this name.
    pub(super) fn installed(&self, name: &str) -> Option<PathBuf> {
        let paths = [&self.bin, &self.modules, &self.libraries].map(|it| files::inside(it, name));
        paths.into_iter().flatten().find(|path| path.is_file())
    }

    /// The names of the modules and libraries that it can link.
    pub fn shared_objects(&self) -> impl Iterator<Item = &String> {
        self.links.keys().filter(|name| name.contains(".so"))
    }

    /// One of its programs, which finds this variant's other programs and libraries first.
    pub fn command<'a>(&self, launcher: &'a Launcher, program: &str) -> Launch<'a> {
        let mut path = self.bin.clone().into_os_string();
        path.extend([":".into(), std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into())]);
        let launch = launcher.subject(self.bin.join(program), &self.home).reads(&self.home);
        let launch = launch.env("PATH", path).env("LD_LIBRARY_PATH", &self.libraries);
        self.counts_folder.iter().fold(launch, |launch, folder| launch.writes(folder))
    }

    /// 18 for `18.6`, and 19 for `19devel`.
    pub fn major_version(&self) -> Option<u32> {
        self.info.version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    pub fn is_prebuilt(&self) -> bool {
        !self.objects().is_dir()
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
