//! Which of a variant's changed lines a cell runs, and how often.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How a variant's code differs from the base's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ChangedCode {
    /// How many files differ, even if only in comments, documentation or tests.
    pub files: usize,
    /// The changed functions whose lines are counted.
    pub functions: Vec<ChangedFunction>,
    /// The programs and modules that hold each file of `functions`.
    pub programs: BTreeMap<String, BTreeSet<String>>,
    /// The files with changes that have no line to run, such as a struct or a catalog row.
    pub uncounted: Vec<String>,
    pub unbuilt: Vec<Unbuilt>,
    /// Why no line could be counted, as a phrase.
    pub problem: Option<String>,
    /// The hunks of a unified diff from the base, by file. Large files are left out.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hunks: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ChangedFunction {
    pub file: String,
    pub name: String,
    /// It is inlined in more files than are counted, so it may run unseen.
    pub is_partly_counted: bool,
    /// The numbers of its counted lines, in the variant's file.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub lines: BTreeSet<u32>,
}

impl ChangedFunction {
    pub fn new(file: &str, name: &str) -> Self {
        Self { file: file.into(), name: name.into(), ..Self::default() }
    }
}

/// Changed code that the build leaves out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Unbuilt {
    /// A file, or a part of one such as `pg_locale.c under #ifdef USE_ICU`.
    pub place: String,
    /// The flag of configure that builds it.
    pub flag: Option<String>,
}

impl Unbuilt {
    pub fn new(place: String, flag: Option<String>) -> Self {
        Self { place, flag }
    }
}

/// What one cell ran of one variant's changed lines, on a build that is never timed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reach {
    /// How many changed lines ran in the part of the cell that trials time.
    pub lines: usize,
    /// How many changed lines there are to run.
    pub of: usize,
    /// The executions of all changed lines together.
    pub per_second: u64,
    /// How many changed lines ran only outside the timed part, as at a node's or session's start.
    pub untimed_lines: usize,
    /// The functions that ran, as indexes into [`ChangedCode::functions`], each with the
    /// executions per second of its busiest changed line.
    pub functions: BTreeMap<usize, u64>,
    /// For each of `functions`, those of its [`ChangedFunction::lines`] that ran.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lines_run: BTreeMap<usize, BTreeSet<u32>>,
    /// The files of [`ChangedCode::programs`] of which no program was started or loaded.
    pub unloaded_files: BTreeSet<String>,
}
