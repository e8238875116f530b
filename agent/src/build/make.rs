//! Runs make, and picks the compiler's complaint out of its output.

use crate::os::fault::logged;
use crate::os::launcher::Launcher;
use crate::os::launcher::{Launch, excerpt};
use anyhow::Result;
use std::path::Path;

/// Each command's output stays together, under the folder that it ran in.
pub fn make<'a>(launcher: &'a Launcher, folder: &Path) -> Launch<'a> {
    let jobs = format!("--jobs={}", crate::os::host::cores());
    launcher.subject("make", folder).writes(folder).args([
        &jobs,
        "--print-directory",
        "--output-sync=target",
    ])
}

/// Returns make's output.
pub fn compile(make: Launch) -> Result<String> {
    let finished = make.finish()?;
    if finished.status.success() {
        return Ok(finished.output);
    }
    let is_chatter = |line: &&str| {
        line.contains("ing directory '") || line.contains(" -Wall ") || line.starts_with("make -C")
    };
    let lines: Vec<_> = finished.output.lines().filter(|line| !is_chatter(line)).collect();
    let is_complaint = |line: &&str| {
        ["error:", "undefined reference", "multiple definition", "*** "]
            .iter()
            .any(|mark| line.contains(mark))
    };
    let first = lines.iter().position(is_complaint).unwrap_or(lines.len().saturating_sub(1));
    let shown = &lines[first.saturating_sub(3)..lines.len().min(first + 30)];
    Err(logged(
        format!("does not compile: {}", excerpt(lines.get(first).unwrap_or(&""))),
        excerpt(&shown.join("\n")),
    ))
}
