//! The files and folders that a script names.

use super::Script;
use super::outline::Outline;
use regex_lite::Regex;
use std::ops::Range;
use std::sync::LazyLock;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are valid")
}

static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\\(i|include|ir|include_relative)\s+('(?:[^']|'')*'|[^\s\\;]+)"));
static COPY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\\(copy)\s+[^(\s].*?\bfrom\b\s*('(?:[^']|'')*'|[^\s;]+)"));
static LOCATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\blocation\s*(E?'[^'](?:[^']|'')*'|:'\w+'|:\w+)"));

#[derive(Clone, Copy, PartialEq)]
pub enum ReferenceKind {
    /// `\i`, which looks in psql's working directory.
    Include,
    /// `\ir`, which looks beside the script.
    IncludeRelative,
    /// `\copy ... from`, which looks in the working directory.
    CopyFrom,
}

pub struct Reference {
    pub kind: ReferenceKind,
    pub path: String,
    /// Where its command starts.
    pub start: usize,
    argument: Range<usize>,
}

impl Reference {
    /// The edit that makes it name this file of the working directory.
    pub fn pointing_at(&self, name: &str) -> (Range<usize>, String) {
        let quoted = format!("'{}'", name.replace('\'', "''"));
        match self.kind {
            ReferenceKind::CopyFrom => (self.argument.clone(), quoted),
            _ => (self.start..self.argument.end, format!("\\i {quoted}")),
        }
    }
}

impl Script {
    /// The files that its backslash commands read, as far as their names are known before it runs.
    pub fn references(&self) -> Vec<Reference> {
        let commands = Outline::of(&self.text).commands.into_iter();
        let commands = commands.take_while(|range| !self.text[range.clone()].starts_with("\\cd"));
        commands.filter_map(|range| reference(&self.text[range.clone()], range.start)).collect()
    }

    /// Whether it can do without a file that is missing now: it has branches, or may write the file.
    pub fn may_not_need(&self, reference: &Reference) -> bool {
        self.text.contains("\\if") || self.text.matches(&reference.path).nth(1).is_some()
    }

    /// One folder cannot serve several variants at once, and would be neither restored nor
    /// writable in the sandbox. A tablespace inside the data directory is all three.
    pub fn move_tablespaces_into_data(&mut self) {
        let mut edits = Vec::new();
        for statement in Outline::of(&self.text).tablespaces {
            let found = LOCATION.captures(&self.text[statement.clone()]).and_then(|it| it.get(1));
            if let Some(location) = found {
                let start = statement.start;
                edits.push((start..start, "SET allow_in_place_tablespaces = on; ".to_owned()));
                edits.push((start + location.start()..start + location.end(), "''".to_owned()));
            }
        }
        if let Some((first, _)) = edits.first() {
            self.note(
                self.line_at(first.start),
                "tablespaces are made inside each variant's data directory, not at their LOCATION",
            );
        }
        self.replace(edits);
    }
}

fn reference(command: &str, start: usize) -> Option<Reference> {
    let found = INCLUDE.captures(command).or_else(|| COPY.captures(command))?;
    let kind = match &found[1] {
        "i" | "include" => ReferenceKind::Include,
        "ir" | "include_relative" => ReferenceKind::IncludeRelative,
        _ => ReferenceKind::CopyFrom,
    };
    let argument = found.get(2)?;
    let path = match argument.as_str().strip_prefix('\'').and_then(|it| it.strip_suffix('\'')) {
        Some(quoted) => quoted.replace("''", "'"),
        None => {
            let word = argument.as_str();
            let is_keyword = matches!(&*word.to_lowercase(), "stdin" | "pstdin" | "program" | "-");
            let is_computed = word.contains([':', '`', '\'']);
            (!is_keyword && !is_computed).then(|| word.to_owned())?
        }
    };
    Some(Reference {
        kind,
        path,
        start,
        argument: start + argument.start()..start + argument.end(),
    })
}
