//! PostgreSQL built from a recipe, at most once per cache.

mod derive;
pub mod engine;
mod extension;
pub mod layout;
mod link;
mod make;
pub mod recipe;
pub mod regress;

use crate::cache::{Entry, Shelf};
use crate::context::Context;
use crate::files;
use crate::host::capacity::{self, MB};
use crate::host::lock;
use anyhow::{Context as _, Result};
use link::Link;
use recipe::Recipe;
use std::path::{Path, PathBuf};

pub use derive::relocate;
pub use link::SERVER;

/// The same for every build, so that builds differ only by their source and flags. Installs can be moved.
const PREFIX: &str = "usr/local/pgsql";
const TREE: &str = "tree";
const INSTALL: &str = "install";
const LINKS: &str = "links.json";

/// A cache entry: the built tree with its objects, the install, and the link commands.
pub struct Build(Entry);

impl Build {
    fn tree(&self) -> Result<PathBuf> {
        files::inside(&self.0.path, TREE)
    }

    fn links(&self) -> Result<Vec<Link>> {
        Ok(serde_json::from_slice(&files::read(&self.0.path.join(LINKS))?)?)
    }
}

/// Takes the build from the cache, derives it from a related one, or makes it from scratch.
pub fn obtain(context: &Context, name: &str, recipe: &Recipe) -> Result<Build> {
    let entry = context.cache.obtain(context, Shelf::Builds, &recipe.key(), |work| {
        let parent = recipe
            .parent(&context.cache)
            .map(|parent| {
                anyhow::Ok((obtain(context, &format!("the base of {name}"), &parent)?, parent))
            })
            .transpose()?;
        let _host = lock::for_building(context)?;
        for folder in [work, context.cache.root()] {
            capacity::require_disk(folder, 600 * MB, "a build")?;
        }
        let tree = work.join(TREE);
        let started = std::time::Instant::now();
        let inherited = match &parent {
            Some((build, parent)) => {
                context.step(format!("building {name} from the base's build"));
                derive::copy_built_tree(context, &build.tree()?, &tree)?;
                derive::apply(context, &tree, &recipe.changes_since(parent))?;
                build.links()?
            }
            None => {
                context.step(format!("building {name} from scratch, which takes some minutes"));
                files::copy_tree(&recipe.tree.root, &tree, context.launcher.user(), |_| true)?;
                derive::apply(context, &tree, &recipe.changes.files)?;
                configure(context, recipe, &tree).with_context(|| format!("variant {name}"))?;
                Vec::new()
            }
        };
        let links = compile_and_install(context, recipe, work, inherited)
            .with_context(|| format!("variant {name}"))?;
        files::write(work, LINKS, &serde_json::to_vec(&links)?, false, None)?;
        context.observer.log(&format!("built {name} in {:.0} s", started.elapsed().as_secs_f64()));
        Ok(())
    })?;
    Ok(Build(entry))
}

fn configure(context: &Context, recipe: &Recipe, tree: &Path) -> Result<()> {
    // Without --enable-depend, a changed header would silently leave stale objects.
    let required = [
        &format!("--prefix=/{PREFIX}"),
        "--disable-rpath",
        "--enable-depend",
        "--enable-option-checking=fatal",
    ];
    let configure = context
        .launcher
        .subject("sh", tree)
        .writes(tree)
        .envs(&recipe.env)
        .env("CFLAGS", &recipe.cflags);
    configure
        .arg("./configure")
        .args(["--without-icu", "--without-readline", "--without-zlib"])
        .args(&recipe.configure)
        .args(required)
        .run("configure")
        .map(drop)
}

fn compile_and_install(
    context: &Context,
    recipe: &Recipe,
    work: &Path,
    mut links: Vec<Link>,
) -> Result<Vec<Link>> {
    let tree = work.join(TREE);
    let contrib = recipe.contrib.iter().map(|module| format!("contrib/{module}"));
    for folder in std::iter::once(".".to_owned()).chain(contrib) {
        let make =
            || make::make(context, &tree).writes(work).envs(&recipe.env).args(["-C", &folder]);
        let log = make::compile(make())?;
        link::update(&mut links, &log, &tree);
        make::compile(
            make().arg("install").arg(format!("DESTDIR={}", work.join(INSTALL).display())),
        )?;
    }
    Ok(links)
}
