//! Finds out which of an engine's programs and modules ran, through the C library's loader.

use crate::build::engine::Engine;
use crate::os::files;
use crate::os::launcher::Launch;
use std::collections::BTreeSet;
use std::path::Path;

const PREFIX: &str = "trace";

/// Has the child and its descendants write their traces into `folder`.
pub fn record<'a>(launch: Launch<'a>, folder: &Path) -> Launch<'a> {
    launch.writes(folder).env("LD_DEBUG", "files").env("LD_DEBUG_OUTPUT", folder.join(PREFIX))
}

/// The file names of what ran. It is unknown where the C library keeps no traces.
pub fn read(folder: &Path, engine: &Engine) -> Option<BTreeSet<String>> {
    let entries = std::fs::read_dir(folder).ok()?.flatten();
    let traces = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    let trace: String = traces
        .filter_map(|entry| Some(files::text_from(&files::open(&entry.path()).ok()?, 0, 1 << 24)))
        .collect();
    let named = |line: &str| {
        let path = match line.split_once("calling init: ") {
            Some((_, library)) => Path::new(library).to_owned(),
            // This is the name by which it was started, which need not be a path.
            None => engine.bin.join(line.split_once("initialize program: ")?.1),
        };
        let is_ours = path.starts_with(&engine.home) && path.is_file();
        Some(path.file_name().filter(|_| is_ours)?.to_str()?.to_owned())
    };
    (!trace.is_empty()).then(|| trace.lines().filter_map(named).collect())
}
