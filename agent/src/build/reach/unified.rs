//! Writes how a file changed, for showing the lines that ran in their place.

use similar::{Algorithm, DiffTag};
use std::time::{Duration, Instant};

const CONTEXT_LINES: usize = 3;
/// After this, the diff is still right but may be longer than it has to be.
const MOST_TIME: Duration = Duration::from_secs(1);

/// The hunks of a unified diff. Unlike a patch's, their numbers are those that the compiler sees.
pub fn hunks(before: &[u8], after: &[u8]) -> String {
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    let (old, new) = (Vec::from_iter(before.lines()), Vec::from_iter(after.lines()));
    let deadline = Some(Instant::now() + MOST_TIME);
    let edits = similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline);
    let mut text = String::new();
    for hunk in similar::group_diff_ops(edits, CONTEXT_LINES) {
        let span = |range: fn(&similar::DiffOp) -> std::ops::Range<usize>| {
            let count: usize = hunk.iter().map(|edit| range(edit).len()).sum();
            let start = hunk.iter().map(range).find(|it| !it.is_empty()).map(|it| it.start + 1);
            format!("{},{count}", start.unwrap_or(0))
        };
        text += &format!("@@ -{} +{} @@\n", span(|it| it.old_range()), span(|it| it.new_range()));
        for (tag, removed, added) in hunk.iter().map(|edit| edit.as_tag_tuple()) {
            let sides = match tag {
                DiffTag::Equal => [(' ', &new[added]), (' ', &[])],
                _ => [('-', &old[removed]), ('+', &new[added])],
            };
            for (sign, lines) in sides {
                text.extend(lines.iter().map(|line| format!("{sign}{line}\n")));
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn hunks_bear_the_numbers_of_both_files() {
        let hunks = super::hunks(b"a\nb\nc\nd\ne\nf\n", b"a\nb\nc\nd\nE\nE2\nf\n");
        assert_eq!(hunks, "@@ -2,5 +2,6 @@\n b\n c\n d\n-e\n+E\n+E2\n f\n");
        assert_eq!(super::hunks(b"", b"a\n"), "@@ -0,0 +1,1 @@\n+a\n");
    }
}
