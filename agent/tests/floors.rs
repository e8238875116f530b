//! Keeps the agent's folders in floors, each of which uses only those below it.

use regex_lite::Regex;
use std::path::{Path, PathBuf};

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// From the top down, as `lib.rs` lists them.
fn floors() -> Vec<String> {
    let lib = std::fs::read_to_string(source().join("lib.rs")).unwrap();
    let modules = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    modules.map(str::to_owned).collect()
}

/// The top-level modules that a file names, where it is `depth` modules below the crate's root.
fn floors_named(code: &str, depth: usize) -> Vec<String> {
    let path = Regex::new(&format!(r"(?:\bcrate::|(?:super::){{{depth},}})(\w+|\{{|\*)")).unwrap();
    // In a file's inline tests, `super` is the file itself.
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    path.captures_iter(code).map(|found| found[1].to_owned()).collect()
}

#[test]
fn no_import_runs_upward() {
    let (floors, mut imports) = (floors(), 0);
    for (level, floor) in floors.iter().enumerate() {
        for entry in walkdir::WalkDir::new(source().join(floor)) {
            let entry = entry.unwrap();
            if entry.path().extension().is_none_or(|ending| ending != "rs") {
                continue;
            }
            let depth = entry.depth() + usize::from(entry.file_name() != "mod.rs");
            for named in floors_named(&std::fs::read_to_string(entry.path()).unwrap(), depth) {
                let file = entry.path().display();
                assert!(
                    floors[level..].contains(&named),
                    "{file} uses `{named}`, which is not a floor below it"
                );
                imports += 1;
            }
        }
    }
    assert!(imports > 100, "only {imports} imports were found");
}

#[test]
fn nothing_is_loose_at_the_top() {
    let entries = std::fs::read_dir(source()).unwrap();
    let mut found =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    let mut expected = [floors(), vec!["lib.rs".into(), "main.rs".into()]].concat();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

#[test]
fn the_check_sees_every_way_to_name_a_floor() {
    let code = "use crate::cli::x; use super::y; use super::super::run::z; use crate::{farm, os};";
    assert_eq!(floors_named(code, 2), ["cli", "run", "{"]);
}
