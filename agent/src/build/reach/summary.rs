//! Sorts a variant's changes into those that are counted, not built, or without a line to run.

use super::count::{Counters, Slots};
use super::difference::ChangedFile;
use super::object::{ChangedLine, CountingObject};
use super::outline::Branch;
use super::placement::Compiled;
use super::tokens::words;
use crate::build::features;
use patchbench_model::reach::{ChangedCode, ChangedFunction, Unbuilt};
use std::collections::BTreeMap;

/// The objects that hold a changed file's code.
#[derive(Clone, Copy, PartialEq)]
pub enum FileHolders {
    None,
    SomeCounted,
    AllCounted,
}

/// Completes `changed`. `holders` goes with `files`, and `programs` with `objects`.
pub fn describe(
    changed: &mut ChangedCode,
    files: &[&ChangedFile],
    holders: &[FileHolders],
    objects: &[CountingObject],
    programs: &[Vec<String>],
) -> Counters {
    let mut counters = Counters {
        objects: objects.iter().map(|it| (it.counts_file.clone(), it.slots)).collect(),
        is_partial: holders.contains(&FileHolders::SomeCounted),
        ..Counters::default()
    };
    changed.uncounted.retain(|path| files.iter().all(|file| file.path != *path));
    for (index, (file, holders)) in files.iter().zip(holders).enumerate() {
        if *holders == FileHolders::None {
            let absent = Compiled { has_instructions: &|_| false, is_left_out: &|_| true };
            let lines = file.functions.iter().map(|it| absent.place(it).left_out.len());
            counters.unbuilt_lines += lines.sum::<usize>();
            let flag = features::flag_of_file(&file.path).map(String::from);
            changed.unbuilt.push(Unbuilt::new(file.path.clone(), flag));
            continue;
        }
        let mut has_uncounted = file.has_other_changes;
        for (function_index, function) in file.functions.iter().enumerate() {
            let range = || (index, function_index, 0)..=(index, function_index, u32::MAX);
            let (known, mut is_counted) = (changed.functions.len(), false);
            for (object, counting) in objects.iter().enumerate() {
                for ((.., line), slots) in counting.counted.range(range()) {
                    let slots = Slots { object, slots: slots.clone() };
                    counters.lines.entry((known, *line)).or_default().push(slots);
                    counters.files.entry(file.path.clone()).or_default().insert(object);
                    let names = changed.programs.entry(file.path.clone()).or_default();
                    names.extend(programs[object].iter().cloned());
                    is_counted = true;
                }
            }
            let left_out = left_out_of_all(objects, index, range());
            counters.unbuilt_lines += left_out.len();
            for unbuilt in left_out.values().map(|branches| unbuilt_under(&file.path, branches)) {
                if !changed.unbuilt.contains(&unbuilt) {
                    changed.unbuilt.push(unbuilt);
                }
            }
            if is_counted {
                let mut counted = ChangedFunction::new(&file.path, &function.name);
                counted.is_partly_counted = *holders == FileHolders::SomeCounted;
                let lines = counters.lines.range((known, 0)..);
                counted.lines = lines.map(|((_, line), _)| *line).collect();
                changed.functions.push(counted);
            }
            has_uncounted |= !is_counted && left_out.is_empty();
        }
        changed.uncounted.extend(has_uncounted.then(|| file.path.clone()));
        if *holders == FileHolders::SomeCounted {
            counters.files.remove(&file.path);
        }
    }
    // Nobody should time a build with assertions for the sake of a patch that also has other code.
    for unbuilt in changed.unbuilt.iter_mut().filter(|_| !changed.functions.is_empty()) {
        unbuilt.flag.take_if(|flag| flag == features::ASSERTIONS);
    }
    counters
}

/// The lines of one function that every object of its file lacks. A file of `src/common` has
/// other conditions in the server than in the clients.
fn left_out_of_all(
    objects: &[CountingObject],
    file: usize,
    function: std::ops::RangeInclusive<ChangedLine>,
) -> BTreeMap<&ChangedLine, &[Branch]> {
    let holders = || objects.iter().filter(move |it| it.files.contains(&file));
    let candidates = holders().flat_map(|it| it.left_out.range(function.clone()));
    let everywhere =
        candidates.filter(|(line, _)| holders().all(|it| it.left_out.contains_key(line)));
    everywhere.map(|(line, branches)| (line, &branches[..])).collect()
}

/// `branches` go from the innermost outwards.
fn unbuilt_under(path: &str, branches: &[Branch]) -> Unbuilt {
    let branch = branches.iter().find(|it| flag_of(it).is_some()).or(branches.last());
    let place = match branch {
        Some(Branch { condition, is_else: true, .. }) => {
            format!("{path} under the #else of {condition}")
        }
        Some(Branch { condition, .. }) => format!("{path} under {condition}"),
        None => path.into(),
    };
    Unbuilt::new(place, branch.and_then(flag_of).map(String::from))
}

/// The flag that would turn the branch on.
fn flag_of(branch: &Branch) -> Option<&'static str> {
    let is_negated = branch.condition.contains("ndef ") || branch.condition.contains('!');
    let needs_definition = is_negated == branch.is_else;
    words(&branch.condition).find_map(features::flag_of_macro).filter(|_| needs_definition)
}
