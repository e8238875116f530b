//! Everything that affects a build.

use super::derive;
use crate::os::fault::bad_input;
use crate::os::launcher::Launcher;
use crate::os::tools;
use crate::source::Tree;
use crate::source::changes::{self, Changes};
use crate::workspace::cache::{Cache, Section};
use anyhow::Result;
use patchbench_intake::patch::SourceFile;
use patchbench_model::blob::sha256;
use patchbench_model::{Plan, Variant};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

static PRISTINE: LazyLock<Changes> = LazyLock::new(Changes::default);
/// Raise it whenever the same recipe would now give other files, so that no older build is used.
const BUILD_LOGIC: u32 = 2;
const ASSERTIONS: &str = "--enable-cassert";

#[derive(Clone)]
pub struct Recipe<'a> {
    pub tree: &'a Tree,
    pub changes: &'a Changes,
    base_changes: &'a Changes,
    pub configure: Vec<String>,
    pub cflags: String,
    pub env: BTreeMap<String, String>,
    pub contrib: BTreeSet<String>,
    /// The versions of the compiler, first, and of the other tools.
    toolchain: String,
}

impl<'a> Recipe<'a> {
    pub fn new(
        launcher: &Launcher,
        plan: &Plan,
        variant: &Variant,
        tree: &'a Tree,
        changes: &'a Changes,
        base_changes: &'a Changes,
    ) -> Result<Self> {
        let env: BTreeMap<_, _> =
            variant.env.clone().into_iter().filter(|(name, _)| affects_builds(name)).collect();
        // As for configure itself, an argument outranks the environment.
        let variable = |name: &str| {
            let argument = variant
                .configure
                .iter()
                .rev()
                .find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='));
            argument.or(env.get(name).map(String::as_str))
        };
        let compiler = variable("CC");
        tools::require(&tools::FOR_BUILDING[usize::from(compiler.is_some())..])?;
        let versions = r#"$0 --version || exit; for tool in ld bison flex ldd; do $tool --version; done; perl -e 'print $]'; uname -m"#;
        let toolchain = launcher
            .subject("sh", "/usr".as_ref())
            .envs(&env)
            .args(["-c", versions, compiler.unwrap_or("gcc")])
            .run("run the compiler")?;

        let contrib: BTreeSet<_> = plan
            .workloads
            .iter()
            .flat_map(|workload| workload.spec.contrib.iter().cloned())
            .collect();
        let makefile = |module: &String| format!("contrib/{module}/Makefile");
        if let Some(module) = contrib.iter().find(|module| {
            !tree.root.join(makefile(module)).is_file()
                && !changes.files.contains_key(&makefile(module))
        }) {
            return Err(bad_input(format!(
                "variant {} has no contrib module `{module}`; use a folder's name in contrib/",
                variant.name
            )));
        }
        let cflags = variable("CFLAGS").or(variant.cflags.as_deref()).unwrap_or("-O2").to_owned();
        Ok(Self {
            tree,
            changes,
            base_changes,
            configure: variant.configure.clone(),
            cflags,
            env,
            contrib,
            toolchain,
        })
    }

    pub fn key(&self) -> String {
        let parts = (
            BUILD_LOGIC,
            &self.tree.key,
            self.changes.hash(),
            &self.configure,
            &self.cflags,
            &self.env,
            &self.contrib,
            &self.toolchain,
        );
        sha256(serde_json::json!(parts).to_string().as_bytes())[..24].into()
    }

    pub fn is_cached(&self, cache: &Cache) -> bool {
        cache.has(Section::Builds, &self.key())
    }

    pub fn commit(&self) -> Option<&str> {
        self.changes.commit.as_deref().or(self.tree.commit.as_deref())
    }

    /// With what PostgreSQL's makefiles append from the environment.
    pub fn effective_cflags(&self) -> String {
        let appended = ["COPT", "PROFILE"].into_iter().filter_map(|name| self.env.get(name));
        appended.fold(self.cflags.clone(), |flags, more| format!("{flags} {more}"))
    }

    pub fn compiler(&self) -> &str {
        self.toolchain.lines().next().unwrap_or_default()
    }

    /// The build to start from: a cached one if possible, else the base's, which is needed anyway.
    pub fn parent(&self, cache: &Cache) -> Option<Self> {
        let with = |changes| Self { changes, contrib: BTreeSet::new(), ..self.clone() };
        let is_usable = |parent: &Self| {
            parent.key() != self.key() && derive::is_safe(self.changes_since(parent).keys())
        };
        let cached = [with(self.base_changes), with(&PRISTINE)]
            .into_iter()
            .find(|parent| is_usable(parent) && parent.is_cached(cache));
        cached.or_else(|| Some(with(self.base_changes)).filter(is_usable))
    }

    /// What turns `parent`'s source into this one's.
    pub fn changes_since(&self, parent: &Self) -> BTreeMap<String, Option<SourceFile>> {
        let content = |recipe: &Self, path: &str| {
            recipe
                .changes
                .files
                .get(path)
                .map_or_else(|| changes::read(&self.tree.root, path), Clone::clone)
        };
        let paths = self.changes.files.keys().chain(parent.changes.files.keys());
        paths
            .map(|path| (path.clone(), content(self, path)))
            .filter(|(path, file)| *file != content(parent, path))
            .collect()
    }

    pub fn with_assertions(&self, assertions: bool) -> Self {
        let mut recipe = self.clone();
        if assertions != self.configure.iter().any(|flag| flag == ASSERTIONS) {
            recipe.configure.retain(|flag| flag != ASSERTIONS);
            recipe.configure.extend(assertions.then(|| ASSERTIONS.into()));
        }
        recipe
    }
}

/// Other variables reach only the server, so that setting one costs no build.
fn affects_builds(name: &str) -> bool {
    let exact = [
        "CC",
        "CPP",
        "CXX",
        "CLANG",
        "AR",
        "COPT",
        "PROFILE",
        "BISON",
        "FLEX",
        "PERL",
        "PYTHON",
        "TCLSH",
        "PATH",
        "CPATH",
        "LIBRARY_PATH",
    ];
    exact.contains(&name)
        || name.contains("FLAGS")
        || name.contains("_CONFIG")
        || name.ends_with("LIBS")
        || name.starts_with("USE_")
}
