//! Applying patches to a tree, in memory and all or nothing.

use super::diff::{Action, Diff, FileDiff};
use super::hunk::{Hunk, Kind};
use super::place::{Editor, Mismatch, Placement};
use super::{lines, shown, target};
use crate::Error;
use patchbench_model::{Patch, limits};
use std::{collections::BTreeMap, rc::Rc};

const REVERSED: &str = "the patch is reversed, or is already applied to this base";
const SHOWN_LINES: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub content: Vec<u8>,
    pub executable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    /// By path, the files that differ in the end. `None` is a deletion.
    pub changes: BTreeMap<String, Option<SourceFile>>,
    /// Offsets, fuzz and repairs, each naming its patch, file and hunk.
    pub notes: Vec<String>,
    pub fuzzed: bool,
}

/// Applies the patches in order. `read` is asked only for relative paths inside the tree.
pub fn apply(
    patches: &[Patch],
    read: &mut dyn FnMut(&str) -> Option<SourceFile>,
) -> Result<Applied, Error> {
    let mut tree = Tree {
        read,
        original: Versions::new(),
        patched: Versions::new(),
        before_patch: Versions::new(),
        bytes: 0,
        work: 0,
        applied: Applied::default(),
    };
    for patch in patches {
        let in_patch = |message: String| Error::new(message).in_file(&patch.name);
        // Lines of the stored diff are not those of the file that it came in.
        let diff = Diff::parse(&patch.content.0).map_err(|error| in_patch(error.message))?;
        if diff.files.is_empty() {
            return Err(in_patch("there is no diff in it".into()));
        }
        tree.before_patch.clear();
        for file in &diff.files {
            tree.change(&patch.name, &diff, file).map_err(in_patch)?;
        }
    }
    let Tree { original, patched, mut applied, .. } = tree;
    let changed = patched.into_iter().filter(|(path, file)| original.get(path) != Some(file));
    applied.changes = changed.map(|(path, file)| (path, file.map(Rc::unwrap_or_clone))).collect();
    Ok(applied)
}

type Versions = BTreeMap<String, Option<Rc<SourceFile>>>;

struct Tree<'a> {
    read: &'a mut dyn FnMut(&str) -> Option<SourceFile>,
    original: Versions,
    patched: Versions,
    /// What the current patch has replaced, since git's copies start from that.
    before_patch: Versions,
    bytes: usize,
    work: u64,
    applied: Applied,
}

impl Tree<'_> {
    fn get(&mut self, path: &str) -> Option<Rc<SourceFile>> {
        if let Some(file) = self.patched.get(path) {
            return file.clone();
        }
        let original = self.original.entry(path.to_owned());
        original.or_insert_with(|| (self.read)(path).map(Rc::new)).clone()
    }

    fn set(&mut self, path: &str, file: Option<SourceFile>) -> Result<(), String> {
        let size = |file: Option<&SourceFile>| file.map_or(0, |file| file.content.len());
        let before = self.get(path);
        self.before_patch.entry(path.to_owned()).or_insert(before);
        self.bytes += size(file.as_ref());
        self.work += size(file.as_ref()) as u64;
        let replaced = self.patched.insert(path.to_owned(), file.map(Rc::new));
        self.bytes -= size(replaced.flatten().as_deref());
        if self.bytes > limits::PATCHED_BYTES {
            let limit = limits::size(limits::PATCHED_BYTES);
            return Err(format!("the patched files are larger than the limit of {limit}"));
        }
        if self.work > limits::SEARCHED_BYTES {
            return Err(explain(Mismatch::TooMuchSearching).into());
        }
        Ok(())
    }

    /// The paths that the diff reads and writes.
    fn paths(&mut self, file: &FileDiff) -> Result<(String, String), String> {
        if let (Action::Rename | Action::Copy, Some(old), Some(new)) =
            (&file.action, &file.old_name, &file.new_name)
        {
            return Ok((target::checked(old)?, target::checked(new)?));
        }
        let paths = target::candidates(file)?;
        let existing = paths.iter().find(|path| self.get(path).is_some());
        let path = existing.filter(|_| file.action != Action::Create).unwrap_or(&paths[0]);
        Ok((path.clone(), path.clone()))
    }

    fn change(&mut self, patch: &str, diff: &Diff, file: &FileDiff) -> Result<(), String> {
        let (from, to) = self.paths(file)?;
        let is_new = matches!(file.action, Action::Create | Action::Rename | Action::Copy);
        if is_new && self.get(&to).is_some() {
            return Err(format!("it creates {to}, which exists: {REVERSED}"));
        }
        let only_adds = matches!(&file.hunks[..], [hunk]
            if hunk.old_start == 0 && hunk.without(Kind::Added).next().is_none());
        let copied = self.before_patch.get(&from).filter(|_| file.action == Action::Copy).cloned();
        let old = match (copied.unwrap_or_else(|| self.get(&from)), &file.action) {
            (Some(old), _) => old,
            (None, Action::Delete) => {
                return Err(format!("it deletes {from}, which does not exist: {REVERSED}"));
            }
            (None, action) if *action == Action::Create || only_adds => {
                Rc::new(SourceFile { content: Vec::new(), executable: false })
            }
            (None, _) => {
                return Err(format!(
                    "there is no file {from}: the patch is for another version, needs an earlier \
                     patch, or was not made at the top of the source tree"
                ));
            }
        };
        let content = match &file.binary {
            Some(binary) => binary.apply(&old.content).map_err(|why| format!("{to}: {why}"))?,
            None => self.edit(patch, &to, diff, &file.hunks, &old.content)?,
        };
        if file.action == Action::Delete && !content.is_empty() {
            return Err(format!("it deletes {from}, which holds more than the patch expects"));
        }
        if matches!(file.action, Action::Delete | Action::Rename) {
            self.set(&from, None)?;
        }
        if file.action == Action::Delete {
            return Ok(());
        }
        let executable = file.executable.unwrap_or(old.executable);
        self.set(&to, Some(SourceFile { content, executable }))
    }

    fn edit(
        &mut self,
        patch: &str,
        path: &str,
        diff: &Diff,
        hunks: &[Hunk],
        old: &[u8],
    ) -> Result<Vec<u8>, String> {
        let old: Vec<_> = lines(old).take(limits::PATCH_LINES + 1).collect();
        if old.len() > limits::PATCH_LINES {
            return Err(format!("{path} is past the limit of {} lines", limits::PATCH_LINES));
        }
        let mut editor = Editor::new(old, &mut self.work);
        for (hunk, number) in hunks.iter().zip(1..) {
            let placement = editor.apply(hunk).map_err(|mismatch| {
                let (why, text) = (explain(mismatch), excerpt(&diff.lines[hunk.source.clone()]));
                format!("hunk {number} does not apply to {path}: {why}\n{text}")
            })?;
            self.applied.fuzzed |= placement.fuzz > 0;
            if let Some(how) = remark(placement) {
                let line = placement.start + 1;
                let note = format!("{patch}: {path}: hunk {number} applied at line {line} {how}");
                self.applied.notes.push(note);
            }
        }
        Ok(editor.finish())
    }
}

fn explain(mismatch: Mismatch) -> &'static str {
    match mismatch {
        Mismatch::Reversed => REVERSED,
        Mismatch::Respaced => {
            "only its spacing differs, so it was probably mangled by a mail client or browser \
             that turned tabs into spaces; get it as an attachment"
        }
        Mismatch::Absent => {
            "its lines are not there; the patch is for another version or needs an earlier patch"
        }
        Mismatch::TooMuchSearching => {
            "placing the hunks is past the limit on searching; rebase the patch onto this base"
        }
    }
}

fn remark(placement: Placement) -> Option<String> {
    let Placement { offset, fuzz, repaired, .. } = placement;
    let plural = if offset.abs() == 1 { "" } else { "s" };
    let remarks = [
        (fuzz > 0).then(|| format!("with fuzz {fuzz}")),
        repaired.then(|| "after repairing no-break spaces or the ends of lines".to_owned()),
        (offset != 0).then(|| format!("(offset {offset} line{plural})")),
    ];
    remarks.into_iter().flatten().reduce(|all, next| format!("{all} {next}"))
}

fn excerpt(lines: &[&[u8]]) -> String {
    let mut text: Vec<_> = lines.iter().take(SHOWN_LINES).map(|line| shown(line)).collect();
    if lines.len() > SHOWN_LINES {
        text.push(format!("... and {} more lines", lines.len() - SHOWN_LINES));
    }
    text.join("\n")
}
