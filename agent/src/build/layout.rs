//! Gives each round its own program files.
//!
//! The order in which objects are linked moves a benchmark by several percent, and a file's place in
//! the page cache by nearly one. Drawing both anew each round turns them from bias into spread.

use super::SERVER;
use super::commands::{Command, is_object};
use super::engine::Engine;
use crate::os::host;
use crate::os::seed::Seed;
use crate::os::{files, parallel, tools};
use crate::workspace::Workspace;
use anyhow::{Context, Result};
use patchbench_model::Layouts;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use std::path::{Path, PathBuf};

/// Linked in a random number of times, it also moves the code of a module that has a single object.
const PADDING: &str = r#"__asm__(".text\n.balign 16\n.skip 80");"#;
const MOST_PADDING: usize = 52;

pub fn fast_linkers() -> impl Iterator<Item = &'static str> {
    ["lld", "mold", "gold"].into_iter().filter(|name| tools::is_installed(&format!("ld.{name}")))
}

pub struct Linker {
    layouts: Layouts,
    /// The flags for the fastest linker that links every variant; the same for all, or it would be compared too.
    flags: Vec<String>,
}

impl Linker {
    pub fn new(workspace: &Workspace, engines: &[Engine], layouts: Layouts) -> Result<Self> {
        if layouts == Layouts::Fixed {
            return Ok(Self { layouts, flags: Vec::new() });
        }
        parallel::each(engines, |engine| compile_padding(workspace, engine))
            .into_iter()
            .collect::<Result<()>>()?;
        let links_all = |flags: &Vec<String>| {
            let works = |engine: &Engine| {
                let link = with_linker(server_link(engine)?.clone(), flags);
                engine.link(workspace, SERVER, &link, None)
            };
            parallel::each(engines, works).iter().all(Result::is_ok)
        };
        // All variants link at once. Where that fills the cores, lld's threads cost a quarter more.
        let is_crowded = engines.len() >= host::cores();
        let mut choices = fast_linkers().flat_map(|name| {
            let plain = vec![format!("-fuse-ld={name}")];
            let one_thread = [plain.clone(), vec!["-Wl,--threads=1".into()]].concat();
            (is_crowded && name == "lld").then_some(one_thread).into_iter().chain([plain])
        });
        Ok(Self { layouts, flags: choices.find(links_all).unwrap_or_default() })
    }

    /// Replaces the programs, modules and libraries of these names with new files, as far as the
    /// engine has them. None of them may be running.
    pub fn renew(
        &self,
        workspace: &Workspace,
        engine: &Engine,
        programs: &[String],
        seed: Seed,
    ) -> Result<()> {
        for name in programs {
            let Some(path) = engine.installed(name) else { continue };
            match engine.links.get(name).filter(|_| self.layouts == Layouts::Shuffled) {
                Some(link) => {
                    let words =
                        shuffled(&link.words, &padding(engine), &mut seed.of(name).random());
                    let link = Command { folder: link.folder.clone(), words };
                    let link = with_linker(link, &self.flags);
                    engine.link(workspace, name, &link, Some(&path))?;
                }
                None => {
                    let fresh = path.with_extension("fresh");
                    files::copy(&path, &fresh, None)?;
                    // Renaming over a file would make ext4 write the new one out at once.
                    files::remove(&path)?;
                    std::fs::rename(fresh, path)?;
                }
            }
        }
        Ok(())
    }
}

fn server_link(engine: &Engine) -> Result<&Command> {
    engine
        .links
        .get(SERVER)
        .context("make did not show how the server is linked; set layouts = \"fixed\"")
}

fn padding(engine: &Engine) -> PathBuf {
    engine.home.join("padding.o")
}

/// How many words name the compiler, as in `ccache gcc`.
fn compiler_words(link: &Command) -> usize {
    link.words.iter().position(|word| word.starts_with('-') || is_object(word)).unwrap_or(0)
}

/// A linker that the user chose comes later on the line, and wins.
fn with_linker(mut link: Command, flags: &[String]) -> Command {
    let at = compiler_words(&link);
    link.words.splice(at..at, flags.iter().cloned());
    link
}

fn compile_padding(workspace: &Workspace, engine: &Engine) -> Result<()> {
    let mut compiler = server_link(engine)?.clone();
    compiler.words.truncate(compiler_words(&compiler));
    let work = workspace.scratch.work_folder()?;
    files::write(work.path(), "padding.c", PADDING.as_bytes(), None)?;
    engine
        .tool(&workspace.launcher, &compiler)?
        .in_folder(work.path())
        .writes(work.path())
        .args(["-c", "padding.c"])
        .run("compile the padding for layouts")?;
    files::copy(&work.path().join("padding.o"), &padding(engine), None)
}

/// The command with its objects in a random order. Libraries and flags keep their places.
fn shuffled(command: &[String], padding: &Path, random: &mut impl Rng) -> Vec<String> {
    let mut objects: Vec<String> = command.iter().filter(|word| is_object(word)).cloned().collect();
    objects.extend(std::iter::repeat_n(
        padding.display().to_string(),
        random.random_range(0..MOST_PADDING),
    ));
    objects.shuffle(random);
    let mut objects = Some(objects);
    command
        .iter()
        .flat_map(|word| {
            if is_object(word) { objects.take().unwrap_or_default() } else { vec![word.clone()] }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_one_order_of_the_same_objects() {
        let command: Vec<_> =
            "gcc -O2 a.o b.o c.o d.o e.o libx.a -lm".split(' ').map(String::from).collect();
        let order = |seed| shuffled(&command, Path::new("pad.o"), &mut Seed(seed).random());
        assert_eq!(order(1), order(1));
        assert_ne!(order(1), order(2));
        let mut words = order(1);
        words.retain(|word| word != "pad.o");
        words[2..7].sort();
        assert_eq!(words, command);
    }
}
