//! Reading a script together with the files that its `\i`, `\ir` and `\copy` name.
//!
//! These join the workload's `files`, which clients find in their working directory.

use super::files::{Collector, outside};
use crate::script::{Encoding, Reference, ReferenceKind, Script};
use crate::{Error, path, text};
use patchbench_model::spec::{FileKind, is_shell_script};
use patchbench_model::{Blob, Files, limits};
use std::collections::{BTreeMap, BTreeSet};

/// Reads the scripts of one workload.
pub struct ScriptReader<'a, 'r> {
    pub collector: &'a mut Collector<'r>,
    pub files: &'a mut Files,
    /// The stored names of the files that the workload lists itself.
    pub listed: BTreeSet<String>,
    /// The stored name of each file that a script named, by its path.
    pub found: BTreeMap<String, String>,
}

impl ScriptReader<'_, '_> {
    pub fn read(&mut self, name: &str, kind: FileKind) -> Result<Blob, Error> {
        let bytes = self.collector.read_file(name)?;
        if is_shell_script(name) {
            if kind != FileKind::UntimedScript {
                return Err(Error::new(format!(
                    "clients run SQL, and {name} is a shell script; time it with command = \"bash {name}\""
                )));
            }
            text::check_size(name, &bytes, limits::SCRIPT_BYTES)?;
            return Ok(text::decode(name, &bytes)?.as_str().into());
        }
        let script = Script::read(name, &bytes, Encoding::Utf8)?;
        let content = self.complete(name, script, kind, 0)?;
        if kind != FileKind::UntimedScript && str::from_utf8(&content.0).is_err() {
            let message = "a script that clients run must be UTF-8; save it so, and remove the \
                           line that sets client_encoding";
            return Err(Error::new(message).in_file(name));
        }
        Ok(content)
    }

    fn complete(
        &mut self,
        name: &str,
        mut script: Script,
        kind: FileKind,
        depth: usize,
    ) -> Result<Blob, Error> {
        if kind == FileKind::UntimedScript {
            script.move_tablespaces_into_data();
        }
        let mut edits = Vec::new();
        let references = script.references();
        crate::validate::check_file_count(references.len())?;
        for reference in references {
            // An absolute path is a file of the host, which may be large or made while the run lasts.
            let is_for_psql = kind == FileKind::UntimedScript;
            if path::is_absolute(&reference.path)
                || (!is_for_psql && reference.kind != ReferenceKind::CopyFrom)
            {
                continue;
            }
            let stored = self.collect(name, &mut script, &reference, depth)?;
            let is_right = |stored: &String| {
                *stored == reference.path && reference.kind != ReferenceKind::IncludeRelative
            };
            edits.extend(stored.filter(|it| !is_right(it)).map(|it| reference.pointing_at(&it)));
        }
        script.replace(edits);
        self.collector.notes.append(&mut script.notes);
        Ok(script.into_blob())
    }

    /// Returns the file's stored name, or nothing where the script may do without it.
    fn collect(
        &mut self,
        name: &str,
        script: &mut Script,
        reference: &Reference,
        depth: usize,
    ) -> Result<Option<String>, Error> {
        let beside = path::beside(name, &reference.path);
        // psql may have been run in the spec's folder or in the script's.
        let mut paths = vec![path::beside("", &reference.path), beside];
        if reference.kind == ReferenceKind::IncludeRelative {
            paths.remove(0);
        }
        let mut missing = None;
        for path in paths {
            if let Some(stored) = self.found.get(&path).or(self.listed.get(&path)) {
                return Ok(Some(stored.clone()));
            }
            let bytes = match self.collector.try_file(&path) {
                Ok(bytes) => self.collector.admit(&path, bytes)?,
                Err(why) => {
                    missing.get_or_insert(why);
                    continue;
                }
            };
            let content = if reference.kind == ReferenceKind::CopyFrom {
                Blob(bytes)
            } else if depth < limits::NESTING {
                let included = Script::read(&path, &bytes, script.encoding)?;
                self.complete(&path, included, FileKind::UntimedScript, depth + 1)?
            } else {
                let message = format!(
                    "scripts include each other more than the limit of {} deep; is there a circle?",
                    limits::NESTING
                );
                return Err(Error::new(message)
                    .in_file(name)
                    .at_line(script.line_at(reference.start)));
            };
            let inside = path[outside(&path).len()..].to_owned();
            let stored =
                self.collector.store([(inside.clone(), content)].into(), self.files) + &inside;
            self.found.insert(path, stored.clone());
            return Ok(Some(stored));
        }
        let (why, line) = (missing.unwrap_or_default(), script.line_at(reference.start));
        if reference.kind != ReferenceKind::CopyFrom && !script.may_not_need(reference) {
            return Err(Error::new(why).in_file(name).at_line(line));
        }
        script.note(line, &format!("{why}; this line will fail unless a script writes that file"));
        Ok(None)
    }
}
