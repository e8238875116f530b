//! The files beside the spec that a command names, which join the workload's `files`.

use crate::{Entry, Reader, path};
use patchbench_model::Workload;

/// Returns the names that it added. A word that names no file is the command's own business.
pub fn add(workload: &mut Workload, reader: &dyn Reader) -> Vec<String> {
    let Some(command) = workload.spec.command.clone() else { return Vec::new() };
    let cells = workload.cells();
    let is_file =
        |name: String| path::is_inside(&name) && matches!(reader.read(&name), Ok(Entry::File(_)));
    let mut added = Vec::new();
    for word in command.split(|c: char| c.is_whitespace() || "=@'\"`;&|<>()".contains(c)) {
        let word = path::tidy(word);
        let mut cells = cells.iter().take(if word.contains('{') { cells.len() } else { 1 });
        if word.contains('.')
            && !workload.spec.files.iter().any(|listed| path::tidy(listed) == word)
            && cells.all(|axes| is_file(workload.fill(axes, &word)))
        {
            workload.spec.files.0.push(word.clone());
            added.push(word);
        }
    }
    added
}
