//! Compiles one object again, so that it counts its changed lines.

use super::difference::ChangedFile;
use super::holders::{Object, resolve};
use super::listing;
use super::outline::Branch;
use super::placement::Compiled;
use crate::build::engine::Engine;
use crate::os::files;
use crate::workspace::Workspace;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Optimizing would merge lines and move them to where they did not run.
const FLAGS: [&str; 3] = ["-O0", "-w", "-fno-lto"];
/// Clang needs `no-prune` to mark every block, and GCC refuses it.
const TRACE_FLAGS: [&str; 2] =
    ["-fsanitize-coverage=trace-pc", "-fsanitize-coverage=bb,no-prune,trace-pc"];

/// The indexes of a changed file and of one of its functions, and a line's number.
pub type ChangedLine = (usize, usize, u32);

#[derive(Default)]
pub struct CountingObject {
    pub counts_file: PathBuf,
    pub slots: usize,
    /// The indexes of the changed files that it includes.
    pub files: BTreeSet<usize>,
    /// The slots of each counted line.
    pub counted: BTreeMap<ChangedLine, Vec<usize>>,
    /// The changed lines that it lacks, each with the conditions around it that are off.
    pub left_out: BTreeMap<ChangedLine, Vec<Branch>>,
}

/// Replaces the object in `engine`, unless it has no line to count. `number` tells it from the
/// engine's other counting objects.
pub fn compile(
    workspace: &Workspace,
    engine: &Engine,
    object: &Object,
    number: usize,
    changed: &[&ChangedFile],
    counts_folder: &Path,
) -> Result<CountingObject> {
    let (tree, work) = (engine.objects(), workspace.scratch.work_folder()?);
    let run = |flags: &[&str], inputs: &[&Path], output: &str| {
        let output = work.path().join(output);
        let compiler = engine.tool(&workspace.launcher, &object.compile.command)?;
        let compiler = compiler.writes(work.path()).args(FLAGS).args(flags).args(inputs);
        compiler
            .arg("-o")
            .arg(&output)
            .run(&format!("compile {} to count", object.compile.source))?;
        anyhow::Ok(output)
    };
    let text = |path: &Path| anyhow::Ok(String::from_utf8_lossy(&files::read(path)?).into_owned());
    let source = Path::new(&object.compile.source);
    let preprocessed = text(&run(&["-E"], &[source], "source.i")?)?;
    let trace = TRACE_FLAGS[usize::from(engine.info.compiler.contains("clang"))];
    let assembly = text(&run(&["-S", "-g1", trace], &[source], "source.s")?)?;

    let file_index = |name: &str| {
        let is_named =
            |it: &&&ChangedFile| Path::new(&it.path).file_name() == Path::new(name).file_name();
        let path =
            changed.iter().find(is_named).and_then(|_| resolve(&tree, object.compile, name))?;
        changed.iter().position(|it| path == it.path)
    };
    let (mut counting, slots) = choose_blocks(changed, &preprocessed, &assembly, &file_index);
    counting.slots = slots.len() + 1;
    let (zeros, owner) = (vec![0; 8 * counting.slots], workspace.launcher.user());
    counting.counts_file = files::write(counts_folder, &number.to_string(), &zeros, owner)?;
    if !slots.is_empty() {
        let write = |name, text: String| files::write(work.path(), name, text.as_bytes(), None);
        let code = write("counting.s", listing::counting(&assembly, number, &slots))?;
        let counters = listing::counters(number, slots.len(), &counting.counts_file);
        let counters = write("counters.c", counters)?;
        let joined = run(&["-g0", "-fPIC", "-r", "-nostdlib"], &[&code, &counters], "joined.o")?;
        files::copy(&joined, &files::inside(&tree, object.path)?, None)?;
    }
    Ok(counting)
}

/// Also returns the slot of each block that holds a counted line.
fn choose_blocks(
    changed: &[&ChangedFile],
    preprocessed: &str,
    assembly: &str,
    file_index: listing::FileIndex,
) -> (CountingObject, BTreeMap<usize, usize>) {
    let kept = listing::kept_lines(preprocessed, file_index);
    let blocks = listing::blocks(assembly, file_index);
    let (mut counting, mut slots) = (CountingObject::default(), BTreeMap::new());
    for (file_index, file) in changed.iter().enumerate() {
        let keeps_any = |lines: &std::ops::Range<u32>| {
            kept.range((file_index, lines.start)..(file_index, lines.end)).next().is_some()
        };
        if !kept.contains(&(file_index, 0)) {
            continue;
        }
        counting.files.insert(file_index);
        let off: Vec<_> = file.branches.iter().filter(|it| !keeps_any(&it.lines)).collect();
        let around = |line: u32| off.iter().copied().filter(move |it| it.lines.contains(&line));
        let compiled = Compiled {
            has_instructions: &|line| blocks.contains_key(&(file_index, line)),
            is_left_out: &|line| around(line).next().is_some(),
        };
        for (function_index, function) in file.functions.iter().enumerate() {
            let placement = compiled.place(function);
            for line in placement.counted {
                let slot = |block: &usize| {
                    let next = slots.len() + 1;
                    *slots.entry(*block).or_insert(next)
                };
                let slots = blocks[&(file_index, line)].iter().map(slot).collect();
                counting.counted.insert((file_index, function_index, line), slots);
            }
            for line in placement.left_out {
                let branches = around(line).cloned().collect();
                counting.left_out.insert((file_index, function_index, line), branches);
            }
        }
    }
    (counting, slots)
}
