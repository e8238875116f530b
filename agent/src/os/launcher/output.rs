//! Picks what a person needs out of a child's output.

/// The line of a tool's output that best says what went wrong.
pub fn error_line(output: &str) -> Option<&str> {
    let marked =
        |marks: &[&str]| output.lines().find(|line| marks.iter().any(|mark| line.contains(mark)));
    let line = marked(&["PANIC:", "ERROR:", "FATAL:", "error:", "fatal:"])
        .or_else(|| output.lines().rfind(|line| !line.trim().is_empty()))?;
    Some(&line[..line.floor_char_boundary(300)])
}

/// The last lines, each of a readable length.
pub fn excerpt(output: &str) -> String {
    let mut lines: Vec<_> =
        output.lines().rev().take(40).map(|line| &line[..line.floor_char_boundary(400)]).collect();
    lines.reverse();
    lines.join("\n")
}
