//! The functions that upstream's speed-up commits changed, and patches that add a statement to them.

use anyhow::{Result, ensure};
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;

const SPEED_UP: &str = r"(?i)speed ?up|faster|optimi[sz]e |improve .*(performance|speed|efficiency)|performance (improvement|regression|issue|problem|bug)|reduce .*overhead|O\(N|quadratic|more efficient";

/// A function of the release that is measured.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    pub file: String,
    /// The number of the line with its opening brace.
    brace: usize,
    pub name: String,
}

pub struct Commit {
    pub subject: String,
    /// Those of its changed functions that the release still has under their names.
    pub functions: BTreeSet<Function>,
}

/// Later commits are left alone, as a fair test of the suite.
pub fn speed_ups(repo: &Path, source: &Path) -> Result<Vec<Commit>> {
    let git = |arguments: &[&str]| {
        let output = Command::new("git").arg("-C").arg(repo).args(arguments).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let (released, backend) = (functions_in(source)?, "src/backend/*.c");
    let (is_speed_up, hunk) = (Regex::new(SPEED_UP)?, Regex::new(r"^@@ \S+ \+(\d+)(?:,(\d+))?")?);
    let log = git(&[
        "log",
        "master",
        "--since=2020-01-01",
        "--until=2025-07-01",
        "--format=%H %s",
        "--",
        backend,
    ])?;
    let mut commits = Vec::new();
    for (id, subject) in log.lines().filter_map(|line| line.split_once(' ')) {
        if !is_speed_up.is_match(subject) || subject.starts_with("Revert") {
            continue;
        }
        let diff = git(&[
            "show",
            "--format=",
            "--unified=0",
            "--no-renames",
            "--diff-filter=AM",
            id,
            "--",
            backend,
        ])?;
        let mut functions = BTreeSet::new();
        for (file, hunks) in diff.split("\n+++ b/").skip(1).filter_map(|it| it.split_once('\n')) {
            let changed = Vec::from_iter(hunks.lines().filter_map(|line| {
                let found = hunk.captures(line)?;
                let first: usize = found[1].parse().ok()?;
                let count = found.get(2).map_or(Some(1), |it| it.as_str().parse::<usize>().ok())?;
                Some((first, first + count.saturating_sub(1)))
            }));
            for (name, body) in outline(&git(&["show", &format!("{id}:{file}")])?) {
                if changed.iter().any(|(first, last)| first <= body.end() && last >= body.start()) {
                    let namesakes = released.get(name).map_or(&[][..], Vec::as_slice);
                    let in_same_file = namesakes.iter().find(|it| it.file == file);
                    functions.extend(in_same_file.or(namesakes.first()).cloned());
                }
            }
        }
        commits.push(Commit { subject: format!("{id:.10} {subject}"), functions });
    }
    Ok(commits)
}

fn functions_in(source: &Path) -> Result<BTreeMap<String, Vec<Function>>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for entry in walkdir::WalkDir::new(source.join("src/backend")).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|ending| ending == "c") {
            let file = path.strip_prefix(source)?.display().to_string();
            for (name, body) in outline(&String::from_utf8_lossy(&std::fs::read(&path)?)) {
                let function =
                    Function { file: file.clone(), brace: *body.start(), name: name.into() };
                all.entry(name.to_owned()).or_default().push(function);
            }
        }
    }
    Ok(all)
}

/// Each function with the lines of its body. pgindent puts its name and its braces at the start of lines.
fn outline(text: &str) -> Vec<(&str, RangeInclusive<usize>)> {
    let (mut all, mut name, mut brace) = (Vec::new(), None, None);
    for (number, line) in (1..).zip(text.lines()) {
        let is_name =
            |it: &&str| !it.is_empty() && it.chars().all(|it| it.is_alphanumeric() || it == '_');
        match (line, line.split_once('(').map(|it| it.0).filter(is_name)) {
            ("{", _) => brace = Some(number),
            ("}", _) => all
                .extend(name.take().zip(brace.take()).map(|(name, brace)| (name, brace..=number))),
            (_, Some(found)) => name = Some(found),
            _ => {}
        }
    }
    all
}

/// A patch that makes each of the functions begin with this statement.
pub fn planting<'a>(functions: impl IntoIterator<Item = &'a Function>, statement: &str) -> String {
    let (sorted, mut patch) = (Vec::from_iter(BTreeSet::from_iter(functions)), String::new());
    for in_file in sorted.chunk_by(|one, next| one.file == next.file) {
        patch += &format!("--- a/{0}\n+++ b/{0}\n", in_file[0].file);
        for (added, Function { brace, .. }) in in_file.iter().enumerate() {
            patch += &format!("@@ -{brace},1 +{},2 @@\n-{{\n+{{\n+\t{statement}\n", brace + added);
        }
    }
    patch
}
