//! Makes a copy of an engine whose programs count the variant's changed lines.

use super::count::{Count, Counters};
use super::difference::{ChangedFile, Difference};
use super::holders::{Objects, takes};
use super::object;
use super::summary::{FileHolders, describe};
use crate::build::Build;
use crate::build::commands::{Command, Commands};
use crate::build::engine::Engine;
use crate::os::removal::WorkFolder;
use crate::os::{files, host, parallel};
use crate::workspace::Workspace;
use anyhow::Result;
use patchbench_model::reach::ChangedCode;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A header's inline function may be in hundreds of objects. So many more are compiled for them.
const MOST_OBJECTS_FOR_HEADERS: usize = 24;
const REGRESSION_TESTS: &str = "regress";

pub struct Instrumented {
    pub engine: Engine,
    counters: Counters,
    _counts_folder: WorkFolder,
}

impl Instrumented {
    /// Also says what the changes are. There is no engine if they have no line to count.
    pub fn make(
        workspace: &Workspace,
        timed: &Engine,
        build: &Build,
        difference: &Difference,
    ) -> Result<(ChangedCode, Option<Self>)> {
        let mut changed = difference.without_counting();
        let files: Vec<_> = difference.files.iter().filter(|it| it.is_searched).collect();
        let (counts_folder, commands) = (workspace.scratch.work_folder()?, build.commands()?);
        let engine = timed.copy_for_counting(build, &commands, counts_folder.path())?;
        let is_needed = |entry: &walkdir::DirEntry| entry.file_name() != "expected";
        let regression_tests = files::inside(&build.tree()?, "src/test/regress")?;
        files::link_tree(&regression_tests, &engine.home.join(REGRESSION_TESTS), is_needed)?;
        let tree = engine.objects();
        let objects = Objects::new(&workspace.launcher, &tree, &commands);
        let (chosen, holders) = choose(&objects, &files, &engine)?;

        let compiled = on_all_cores(&chosen, |number, index| {
            let object = &objects.all[*index];
            object::compile(workspace, &engine, object, number, &files, counts_folder.path())
        })?;
        let inputs = chosen.iter().map(|index| objects.all[*index].path);
        let outputs: Vec<_> = inputs.map(|object| Outputs::of(object, &commands)).collect();
        let replaced = outputs.iter().zip(&compiled).filter(|(_, it)| !it.counted.is_empty());
        relink(workspace, &engine, &commands, &replaced.map(|(it, _)| it).collect::<Vec<_>>())?;

        let programs: Vec<_> = outputs.iter().map(|it| it.installed_names(&engine)).collect();
        let counters = describe(&mut changed, &files, &holders, &compiled, &programs);
        let has_lines = !counters.lines.is_empty() || counters.unbuilt_lines > 0;
        Ok((changed, has_lines.then(|| Self { engine, counters, _counts_folder: counts_folder })))
    }

    /// The folder with the schedule, scripts, data and library of the variant's regression tests.
    pub fn regression_tests(&self) -> PathBuf {
        self.engine.home.join(REGRESSION_TESTS)
    }

    pub fn count(&self) -> Result<Count<'_>> {
        Count::start(&self.counters)
    }
}

/// The objects to compile again, and how they stand for each file.
fn choose(
    objects: &Objects,
    files: &[&ChangedFile],
    engine: &Engine,
) -> Result<(Vec<usize>, Vec<FileHolders>)> {
    let own: Vec<_> = files.iter().map(|file| objects.compiled_from(&file.path)).collect();
    let with_functions = files.iter().zip(&own).filter(|(file, _)| !file.functions.is_empty());
    let mut chosen: BTreeSet<usize> = with_functions.flat_map(|(_, own)| own).copied().collect();
    let most = chosen.len() + MOST_OBJECTS_FOR_HEADERS;
    let mut holders = Vec::new();
    for (file, own) in files.iter().zip(own) {
        let includers = if own.is_empty() { objects.including(&file.path) } else { Vec::new() };
        holders.push(if own.is_empty() && includers.is_empty() {
            FileHolders::None
        } else if includers.is_empty() || file.functions.is_empty() {
            FileHolders::AllCounted
        } else {
            let users = objects.using(file, &includers)?;
            for user in &users {
                chosen.extend((chosen.len() < most).then_some(user));
            }
            // A workload's extension may inline the functions too.
            let is_whole = users.iter().all(|it| chosen.contains(it)) && !engine.has_extension;
            if is_whole { FileHolders::AllCounted } else { FileHolders::SomeCounted }
        });
    }
    Ok((chosen.into_iter().collect(), holders))
}

/// What is made from one object.
struct Outputs<'a> {
    archives: Vec<&'a PathBuf>,
    links: Vec<&'a PathBuf>,
}

impl<'a> Outputs<'a> {
    fn of(object: &Path, commands: &'a Commands) -> Self {
        let taking = |all: &'a std::collections::BTreeMap<PathBuf, Command>, input: &Path| {
            Vec::from_iter(all.iter().filter(|(_, it)| takes(it, input)).map(|(output, _)| output))
        };
        let links = taking(&commands.links, object);
        // Programs prefer a shared library, such as libpq, to the archive of the same objects.
        if !links.is_empty() {
            return Self { archives: Vec::new(), links };
        }
        let archives = taking(&commands.archives, object);
        let links = archives.iter().flat_map(|archive| taking(&commands.links, archive)).collect();
        Self { archives, links }
    }

    fn installed_names(&self, engine: &Engine) -> Vec<String> {
        let names = self.links.iter().map(|link| file_name(link));
        names.filter(|name| engine.installed(name).is_some()).collect()
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn relink(
    workspace: &Workspace,
    engine: &Engine,
    commands: &Commands,
    outputs: &[&Outputs],
) -> Result<()> {
    for path in BTreeSet::from_iter(outputs.iter().flat_map(|it| &it.archives)) {
        let (work, mut command) =
            (workspace.scratch.work_folder()?, commands.archives[*path].clone());
        let output = work.path().join("archive.a");
        command.words.insert(2, output.display().to_string());
        let archiver = engine.tool(&workspace.launcher, &command)?.writes(work.path());
        archiver.run(&format!("make {} anew", path.display()))?;
        files::copy(&output, &files::inside(&engine.objects(), path)?, None)?;
    }
    let links = BTreeSet::from_iter(outputs.iter().flat_map(|it| &it.links).copied());
    let link = |_, path: &&PathBuf| {
        let name = file_name(path);
        let Some(installed) = engine.installed(&name) else { return Ok(()) };
        engine.link(workspace, &name, &commands.links[*path], Some(&installed))
    };
    on_all_cores(&Vec::from_iter(links), link).map(drop)
}

/// Applies `work` to each item and its index, on one thread for each core.
fn on_all_cores<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(usize, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = host::cores().min(items.len());
    let share = |first| {
        let own = items.iter().enumerate().skip(first).step_by(threads);
        own.map(|(index, item)| Ok((index, work(index, item)?))).collect::<Result<Vec<_>>>()
    };
    let shares = parallel::each(0..threads, share).into_iter().collect::<Result<Vec<_>>>()?;
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
