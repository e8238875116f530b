//! Finds the one place in the spec that a dropped file is meant for, or says that there are several.

use crate::bundle::{self, Upload};
use crate::draft::Draft;
use crate::names::{RESET, SCRIPT, SETUP};
use crate::paths::{self, agree, fits, is_pattern, parts, tidy};
use patchbench_intake::Error;
use patchbench_model::spec::{FILE_KEYS, FileKind, WorkloadSpec};
use patchbench_model::{Blob, limits};
use std::collections::{BTreeMap, BTreeSet};

/// A path that the spec names, which may be a pattern.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A file or a folder.
    Patches,
    File,
    Folder,
    /// A word in a command or a script, which may well be no file.
    Mention,
}

impl Place {
    /// Where a file of this path would be kept.
    fn destination(&self, upload: &str) -> Option<String> {
        let (wanted, given) = (parts(&self.path), parts(upload));
        if self.kind != Kind::Folder
            && let ([folders @ .., name], [given_folders @ .., given_name]) =
                (&wanted[..], &given[..])
            && fits(name, given_name)
            && agree(folders, given_folders)
        {
            let mut given = given.iter().rev();
            let filled = wanted.iter().rev().map(|part| {
                let given = given.next();
                if is_pattern(part) { given.copied() } else { Some(*part) }
            });
            let mut filled = filled.collect::<Option<Vec<_>>>()?;
            filled.reverse();
            return Some(filled.join("/"));
        }
        let is_it = |depth: &usize| {
            wanted.last() == Some(&given[depth - 1]) && agree(&wanted, &given[..*depth])
        };
        let is_folder = matches!(self.kind, Kind::Patches | Kind::Folder);
        let depth = (1..given.len()).find(is_it).filter(|_| is_folder)?;
        Some([&wanted[..], &given[depth..]].concat().join("/"))
    }
}

pub fn of_workload(workload: &WorkloadSpec) -> Vec<Place> {
    let (mut workload, mut places) = (workload.clone(), Vec::new());
    for key in FILE_KEYS {
        for name in (key.names)(&mut workload) {
            let weighted = name.rsplit_once('@').filter(|_| key.kind == FileKind::WeightedScript);
            let path = tidy(weighted.map_or(name, |(file, _)| file));
            places.push(Place { path, kind: Kind::File });
        }
    }
    places.extend(workload.extension.map(|it| Place { path: tidy(&it), kind: Kind::Folder }));
    places.extend(workload.command.iter().flat_map(|command| mentions("", command)));
    places
}

fn mentions(folder: &str, text: &str) -> Vec<Place> {
    let words = text.split(|c: char| c.is_whitespace() || "=@'\"`;&|<>()".contains(c));
    let is_file = |word: &&str| {
        word.contains('.') && !word.contains(['*', '?']) && !parts(word).contains(&"..")
    };
    let place = |word| Place { path: tidy(&format!("{folder}/{word}")), kind: Kind::Mention };
    words.filter(is_file).map(place).collect()
}

/// What the lines with `\i`, `\ir` and `\copy` name.
fn included(script: &str, text: &str) -> Vec<Place> {
    let of_line = |line: &str| match line.trim_start().split_once(char::is_whitespace) {
        Some(("\\ir" | "\\include_relative", rest)) => mentions(paths::split(script).0, rest),
        Some(("\\i" | "\\include" | "\\copy" | "\\COPY", rest)) => mentions("", rest),
        _ => Vec::new(),
    };
    text.lines().flat_map(of_line).collect()
}

/// What one drop has done so far.
struct Progress {
    /// A drop with a spec brings its patches anew. Any other is another take on them.
    replaces_patches: bool,
    filled: BTreeSet<String>,
}

impl Draft {
    pub fn places(&self) -> BTreeSet<Place> {
        let carried = &self.carried;
        let lists = carried.variants.values().map(|variant| &variant.patches);
        let patches = lists.chain([&carried.spec.base.patches]).flat_map(|list| list.iter());
        let patches = patches.map(|path| Place { path: tidy(path), kind: Kind::Patches });
        let mut places = BTreeSet::from_iter(patches);
        places.extend(carried.workloads.values().flat_map(of_workload));
        places.extend(carried.files.iter().flat_map(|(name, it)| included(name, &it.text())));
        places.extend([SCRIPT, SETUP, RESET].iter().flat_map(|it| included("", self.typed(it))));
        if self.pastes_command() {
            places.extend(mentions("", self.typed(SCRIPT)));
        }
        places
    }

    /// Stores each file that the spec has a place for, and returns those that it has none for.
    pub fn place(
        &mut self,
        mut uploads: Vec<Upload>,
        replaces_patches: bool,
        errors: &mut Vec<Error>,
    ) -> Vec<Upload> {
        let mut progress = Progress { replaces_patches, filled: BTreeSet::new() };
        uploads.retain(|upload| !self.place_by_checksum(upload, &mut progress));
        // A script that has found its place may name further files.
        for _ in 0..=limits::NESTING {
            let (places, before) = (self.places(), uploads.len());
            for only_exact in [true, false] {
                let choices = |upload| self.choices(&places, upload, &progress);
                let choices = uploads.iter().map(choices).zip(&uploads).map(|(mut all, upload)| {
                    all.retain(|paths| !only_exact || upload.is_at(paths));
                    all
                });
                let choices = Vec::from_iter(choices);
                uploads = self.store(uploads, choices, &mut progress, errors);
            }
            if uploads.len() == before {
                break;
            }
        }
        uploads
    }

    /// A downloaded spec lists its files' checksums, which tell loose files of one name apart.
    fn place_by_checksum(&mut self, upload: &Upload, progress: &mut Progress) -> bool {
        let (checksum, listed) = (bundle::checksum(&upload.bytes), &mut self.carried.checksums);
        let is_located = listed.keys().any(|path| upload.is_at(std::slice::from_ref(path)));
        let is_meant = |path: &String, sum: &mut String| {
            if is_located { *path == upload.path } else { *sum == checksum }
        };
        for (path, _) in listed.extract_if(.., is_meant) {
            self.carried.files.insert(path.clone(), Blob(upload.bytes.clone()));
            progress.filled.insert(path);
        }
        // Its twin may have filled its place already.
        progress.filled.iter().any(|path| self.carried.files[path].0 == upload.bytes)
    }

    /// Each choice is the paths that the file would be kept under.
    fn choices(
        &self,
        places: &BTreeSet<Place>,
        upload: &Upload,
        progress: &Progress,
    ) -> Vec<Vec<String>> {
        let files = &self.carried.files;
        let (mut named, mut mentioned, mut patterns) =
            <(BTreeSet<_>, BTreeSet<_>, BTreeSet<_>)>::default();
        for place in places {
            let Some(path) = place.destination(&upload.path) else { continue };
            let is_settled = place.kind == Kind::Patches
                && !progress.replaces_patches
                && files.contains_key(&path);
            match place.kind {
                _ if is_settled || progress.filled.contains(&path) => false,
                Kind::Mention => mentioned.insert(path),
                _ if is_pattern(&place.path) => patterns.insert(path),
                _ => named.insert(path),
            };
        }
        let mut choices = match (named.is_empty(), mentioned.len(), patterns.len()) {
            // A command may name one of the files that a pattern takes.
            (true, 1, 1) => vec![Vec::from_iter(&mentioned | &patterns)],
            (true, ..) => Vec::from_iter((&mentioned | &patterns).into_iter().map(|it| vec![it])),
            (false, ..) => Vec::from_iter((&named | &mentioned).into_iter().map(|it| vec![it])),
        };
        // A file that is new to the form goes where one is missing, rather than over another.
        let is_open = |paths: &Vec<String>| paths.iter().any(|it| !files.contains_key(it));
        let is_new = files.values().all(|known| known.0 != upload.bytes);
        if is_new && choices.iter().any(is_open) && !choices.iter().any(|it| upload.is_at(it)) {
            choices.retain(is_open);
        }
        choices
    }

    /// Returns the files without a choice. Where there is more than one way, nothing is guessed.
    fn store(
        &mut self,
        uploads: Vec<Upload>,
        choices: Vec<Vec<Vec<String>>>,
        progress: &mut Progress,
        errors: &mut Vec<Error>,
    ) -> Vec<Upload> {
        let mut claims: BTreeMap<&String, BTreeSet<&[u8]>> = BTreeMap::new();
        for (upload, choices) in uploads.iter().zip(&choices) {
            for path in choices.iter().flatten() {
                claims.entry(path).or_default().insert(&upload.bytes);
            }
        }
        let contested =
            BTreeSet::from_iter(claims.iter().filter(|it| it.1.len() > 1).map(|it| *it.0));
        let mut left = Vec::new();
        for (upload, choices) in uploads.into_iter().zip(&choices) {
            let doubt = match &choices[..] {
                [] => {
                    left.push(upload);
                    continue;
                }
                [paths] if paths.iter().all(|path| !contested.contains(path)) => {
                    for path in paths {
                        self.carried.files.insert(path.clone(), Blob(upload.bytes.clone()));
                        self.carried.checksums.remove(path);
                        progress.filled.insert(path.clone());
                    }
                    continue;
                }
                [paths] => format!("this or another file could be {}", paths[0]),
                [first, second, ..] => format!("it could be {} or {}", first[0], second[0]),
            };
            let fix = "drop the whole folder, or choose each file beside its path";
            errors.push(Error::new(format!("{doubt}; {fix}")).in_file(&upload.path));
        }
        left
    }
}
