//! Everything that affects a build.

use super::features::{self, ASSERTIONS};
use super::{STANDARD_CONTRIB, derive};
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
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

/// Raise it whenever the same recipe would now give other files, so that no older build is used.
const BUILD_LOGIC: u32 = 3;

#[derive(Clone)]
pub struct Recipe<'a> {
    pub tree: &'a Tree,
    pub changes: &'a Changes,
    base_changes: &'a Changes,
    pub configure: Vec<String>,
    pub cflags: String,
    pub env: BTreeMap<String, String>,
    /// Those beyond the standard ones.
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
        let env = build_env(variant);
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

        let asked = plan.workloads.iter().flat_map(|workload| workload.spec.contrib.iter());
        let contrib =
            asked.filter(|it| !STANDARD_CONTRIB.contains(&it.as_str())).cloned().collect();
        let cflags = variable("CFLAGS").or(variant.cflags.as_deref()).unwrap_or("-O2").to_owned();
        let configure = variant.configure.clone();
        let recipe =
            Self { tree, changes, base_changes, configure, cflags, env, contrib, toolchain };
        match recipe.contrib.iter().find(|module| !recipe.has_contrib(module)) {
            Some(module) => Err(bad_input(format!(
                "variant {} has no contrib module `{module}`; use a folder's name in contrib/",
                variant.name
            ))),
            None => Ok(recipe),
        }
    }

    /// Adds those of these contrib modules that it has and that its flags can build.
    pub fn with_contrib<'m>(mut self, modules: impl Iterator<Item = &'m str>) -> Self {
        for module in modules.filter(|module| !STANDARD_CONTRIB.contains(module)) {
            let flag = features::flag_of_file(&format!("contrib/{module}/"));
            if self.has_contrib(module)
                && flag.is_none_or(|it| features::is_given(&self.configure, it))
            {
                self.contrib.insert(module.into());
            }
        }
        self
    }

    pub(super) fn has_contrib(&self, module: &str) -> bool {
        self.file(&format!("contrib/{module}/Makefile")).is_some()
    }

    /// One file of its source.
    pub(super) fn file(&self, path: &str) -> Option<SourceFile> {
        let changed = self.changes.files.get(path);
        changed.map_or_else(|| changes::read(&self.tree.root, path), Clone::clone)
    }

    pub fn key(&self) -> String {
        key_of(json!([self.settings_key(), self.tree.key, self.changes.hash(), self.contrib]))
    }

    /// Stands for all but the source. Only builds that agree in it can be derived from each other.
    pub(super) fn settings_key(&self) -> String {
        key_of(json!([BUILD_LOGIC, self.configure, self.cflags, self.env, self.toolchain]))
    }

    pub fn is_cached(&self, cache: &Cache) -> bool {
        cache.has(Section::Builds, &self.key())
    }

    /// The tree whose version, commit or hash names this source.
    pub fn named_tree(&self) -> &Tree {
        self.changes.own_tree.as_ref().unwrap_or(self.tree)
    }

    pub fn commit(&self) -> Option<&str> {
        self.named_tree().commit.as_deref()
    }

    /// With what PostgreSQL's makefiles append from the environment.
    pub fn effective_cflags(&self) -> String {
        let appended = ["COPT", "PROFILE"].into_iter().filter_map(|name| self.env.get(name));
        appended.fold(self.cflags.clone(), |flags, more| format!("{flags} {more}"))
    }

    pub fn compiler(&self) -> &str {
        self.toolchain.lines().next().unwrap_or_default()
    }

    /// The base's source with these flags, if this can be derived from it. Where no cached build
    /// will do, that one is made first, since other variants and later runs can start from it too.
    pub fn parent(&self) -> Option<Self> {
        let parent = Self { changes: self.base_changes, contrib: BTreeSet::new(), ..self.clone() };
        let (own, base) = (&self.changes.files, &self.base_changes.files);
        let paths = own.keys().chain(base.keys()).filter(|it| own.get(*it) != base.get(*it));
        (parent.key() != self.key() && derive::is_safe(paths)).then_some(parent)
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

fn key_of(parts: serde_json::Value) -> String {
    sha256(parts.to_string().as_bytes())[..24].into()
}

/// Other variables reach only the server and extensions, so that setting one costs no build.
pub fn build_env(variant: &Variant) -> BTreeMap<String, String> {
    variant.env.clone().into_iter().filter(|(name, _)| affects_builds(name)).collect()
}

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
        "C_INCLUDE_PATH",
        "CPLUS_INCLUDE_PATH",
        "LIBRARY_PATH",
        "COMPILER_PATH",
    ];
    exact.contains(&name)
        || name.contains("FLAGS")
        || name.contains("_CONFIG")
        || name.ends_with("LIBS")
        || name.starts_with("USE_")
}
