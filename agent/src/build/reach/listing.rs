//! Reads what the compiler wrote for one object, and makes its chosen blocks count themselves.
//!
//! With `-fsanitize-coverage=trace-pc`, every basic block begins with a call of one function.
//! Giving the calls of changed blocks functions of their own, and removing the others, needs no
//! knowledge of the processor's instructions.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

const TRACE: &str = "__sanitizer_cov_trace_pc";

/// A changed file's index and a line's number.
pub type Place = (usize, u32);
/// Gives the index of the changed file that the compiler calls by this name.
pub type FileIndex<'a> = &'a dyn Fn(&str) -> Option<usize>;

/// The lines of the changed files that the preprocessor kept, and line 0 of each that it read.
pub fn kept_lines(preprocessed: &str, file_index: FileIndex) -> BTreeSet<Place> {
    let (mut kept, mut files) = (BTreeSet::new(), HashMap::new());
    let (mut file, mut number) = (None, 0);
    for line in preprocessed.lines() {
        let marker = line.strip_prefix("# ").and_then(|rest| {
            let (number, rest) = rest.split_once(" \"")?;
            Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
        });
        if let Some((next, name)) = marker {
            (file, number) = (*files.entry(name).or_insert_with(|| file_index(name)), next);
            kept.extend(file.map(|file| (file, 0)));
            continue;
        }
        kept.extend(file.filter(|_| !line.trim().is_empty()).map(|file| (file, number)));
        number += 1;
    }
    kept
}

/// The blocks that hold each line of the changed files. A block is the index of its call's line.
pub fn blocks(assembly: &str, file_index: FileIndex) -> BTreeMap<Place, BTreeSet<usize>> {
    let (mut blocks, mut files) = (BTreeMap::<_, BTreeSet<_>>::new(), HashMap::new());
    let (mut block, mut place) = (None, None);
    for (index, line) in assembly.lines().enumerate() {
        let mut words = line.split_ascii_whitespace();
        match words.next().unwrap_or("#") {
            ".file" => {
                let name = line.rsplit('"').nth(1).unwrap_or_default();
                files.insert(words.next(), file_index(name));
            }
            ".loc" => {
                let file = files.get(&words.next()).copied().flatten();
                place = file.zip(words.next().and_then(|number| number.parse().ok()));
            }
            // Control may arrive here from elsewhere, so the last call says nothing about it.
            label if label.ends_with(':') && is_jump_target(label) => block = None,
            word if word.starts_with(['.', '#', '/']) => {}
            _ => {
                block = if is_trace_call(line) { Some(index) } else { block };
                if let (Some(place), Some(block)) = (place.take(), block) {
                    blocks.entry(place).or_default().insert(block);
                }
            }
        }
    }
    blocks
}

/// A function, GCC's `.L12` or Clang's `.LBB1_2`. The other labels serve the debugging information.
fn is_jump_target(label: &str) -> bool {
    label.strip_prefix(".L").is_none_or(|rest| {
        rest.starts_with(|first: char| first.is_ascii_digit())
            || (rest.starts_with("BB") && rest.contains('_'))
    })
}

fn is_trace_call(line: &str) -> bool {
    !line.trim_start().starts_with('.') && line.contains(TRACE)
}

fn counter_name(object: usize, slot: usize) -> String {
    format!("patchbench_count_{object}_{slot}")
}

/// The assembly in which each block of `slots` calls the counter of its slot.
pub fn counting(assembly: &str, object: usize, slots: &BTreeMap<usize, usize>) -> String {
    let mut counting = String::new();
    for (index, line) in assembly.split_inclusive('\n').enumerate() {
        match slots.get(&index) {
            Some(slot) => counting += &line.replace(TRACE, &counter_name(object, *slot)),
            None if is_trace_call(line) => {}
            None => counting += line,
        }
    }
    counting
}

/// C that defines the counters of the slots from 1 to `last_slot`. Slot 0 counts loads.
pub fn counters(object: usize, last_slot: usize, file: &Path) -> String {
    let counter = |slot| format!("COUNTER({}, {slot})\n", counter_name(object, slot));
    format!(
        "#define COUNTS_FILE {file:?}\n#define SLOTS {}\n{}{}",
        last_slot + 1,
        include_str!("counters.c"),
        (1..=last_slot).map(counter).collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_belongs_only_to_blocks_that_lead_to_it() {
        let assembly = "f:\n .file 1 \"a.c\"\n .loc 1 4 1\n push\n\
                        .loc 1 5 7\n call __sanitizer_cov_trace_pc@PLT\n.LBB2:\n .loc 1 6 3\n jne .L2\n\
                        .loc 1 7 3\n call __sanitizer_cov_trace_pc@PLT\n\
                        .L2:\n .loc 1 8 3\n nop\n.L3:\n call __sanitizer_cov_trace_pc@PLT\n";
        let found = blocks(assembly, &|name| (name == "a.c").then_some(0));
        assert_eq!(
            found,
            [((0, 5), [5].into()), ((0, 6), [5].into()), ((0, 7), [10].into())].into()
        );
        let rewritten = counting(assembly, 3, &[(10, 1)].into());
        assert!(rewritten.contains("call patchbench_count_3_1@PLT") && !rewritten.contains(TRACE));
    }
}
