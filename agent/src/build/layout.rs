//! Gives each round its own program files.
//!
//! The order in which objects are linked moves a benchmark by several percent, and a file's place in
//! the page cache by nearly one. Drawing both anew each round turns them from bias into spread.

use super::engine::Engine;
use super::link::{self, Link, SERVER};
use crate::os::files;
use crate::os::launcher::{Launch, Launcher};
use crate::os::seed::Seed;
use crate::os::tools;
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
    /// The flag for the fastest linker that links every variant; the same for all, or it would be compared too.
    flag: Option<String>,
}

impl Linker {
    pub fn new(workspace: &Workspace, engines: &[Engine], layouts: Layouts) -> Result<Self> {
        if layouts == Layouts::Fixed {
            return Ok(Self { layouts, flag: None });
        }
        crate::os::parallel::each(engines, |engine| compile_padding(workspace, engine))
            .into_iter()
            .collect::<Result<()>>()?;
        let links_all = |flag: &String| {
            let works = |engine| {
                server_link(engine)
                    .and_then(|link| run(workspace, engine, link, &link.command, Some(flag), None))
                    .is_ok()
            };
            crate::os::parallel::each(engines, works).into_iter().all(|works| works)
        };
        Ok(Self {
            layouts,
            flag: fast_linkers().map(|name| format!("-fuse-ld={name}")).find(links_all),
        })
    }

    /// Replaces these programs, [`SERVER`] or modules, with new files. None of them may be running.
    pub fn renew(
        &self,
        workspace: &Workspace,
        engine: &Engine,
        programs: &[String],
        seed: Seed,
    ) -> Result<()> {
        for name in programs {
            let path = if name == SERVER { &engine.bin } else { &engine.modules }.join(name);
            match engine.links.get(name).filter(|_| self.layouts == Layouts::Shuffled) {
                Some(link) => {
                    let command =
                        shuffled(&link.command, &padding(engine), &mut seed.of(name).random());
                    run(workspace, engine, link, &command, self.flag.as_ref(), Some(&path))?;
                }
                None if path.is_file() && !path.is_symlink() => {
                    let fresh = path.with_extension("fresh");
                    files::copy(&path, &fresh, None)?;
                    // Renaming over a file would make ext4 write the new one out at once.
                    files::remove(&path)?;
                    std::fs::rename(fresh, path)?;
                }
                None => {}
            }
        }
        Ok(())
    }
}

fn server_link(engine: &Engine) -> Result<&Link> {
    engine
        .links
        .get(SERVER)
        .context("make did not show how the server is linked; set layouts = \"fixed\"")
}

fn padding(engine: &Engine) -> PathBuf {
    engine.home.join("padding.o")
}

fn compiler<'a>(
    launcher: &'a Launcher,
    engine: &Engine,
    folder: &Path,
    command: &[String],
) -> Launch<'a> {
    launcher.subject(&command[0], folder).reads(&engine.home).args(&command[1..])
}

fn compile_padding(workspace: &Workspace, engine: &Engine) -> Result<()> {
    let link = server_link(engine)?;
    let work = workspace.scratch.work_folder()?;
    files::write(work.path(), "padding.c", PADDING.as_bytes(), None)?;
    let words = link.command.iter().take_while(|word| !word.starts_with('-')).count().max(1);
    compiler(&workspace.launcher, engine, work.path(), &link.command[..words])
        .writes(work.path())
        .args(["-c", "padding.c"])
        .run("compile the padding for layouts")?;
    files::copy(&work.path().join("padding.o"), &padding(engine), None)
}

fn run(
    workspace: &Workspace,
    engine: &Engine,
    link: &Link,
    command: &[String],
    flag: Option<&String>,
    install_as: Option<&Path>,
) -> Result<()> {
    let work = workspace.scratch.work_folder()?;
    let output = work.path().join(&link.output);
    // A linker that the user chose comes later on the line, and wins.
    let first_flag = command.iter().position(|word| word.starts_with('-')).unwrap_or(1).max(1);
    let (program, rest) = command.split_at(first_flag.min(command.len()));
    compiler(&workspace.launcher, engine, &link.folder, program)
        .writes(work.path())
        .args(flag)
        .args(rest)
        .arg("-o")
        .arg(&output)
        .run(&format!("relink {}", link.output))?;
    install_as.map_or(Ok(()), |path| files::copy(&output, path, None))
}

/// The command with its objects in a random order. Libraries and flags keep their places.
fn shuffled(command: &[String], padding: &Path, random: &mut impl Rng) -> Vec<String> {
    let mut objects: Vec<String> =
        command.iter().filter(|word| link::is_object(word)).cloned().collect();
    objects.extend(std::iter::repeat_n(
        padding.display().to_string(),
        random.random_range(0..MOST_PADDING),
    ));
    objects.shuffle(random);
    let mut objects = Some(objects);
    command
        .iter()
        .flat_map(|word| {
            if link::is_object(word) {
                objects.take().unwrap_or_default()
            } else {
                vec![word.clone()]
            }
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
