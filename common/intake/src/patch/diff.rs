//! A patch's text as changes to files.

use super::binary::{self, Binary};
use super::hunk::{self, CONTEXT_RULE, Cursor, Hunk, Kind};
use super::{lines, lossy};
use crate::Error;
use patchbench_model::limits;
use std::ops::Range;

/// How git's name for the empty file starts.
const EMPTY_BLOB: &str = "e69de29";

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Action {
    #[default]
    Change,
    Create,
    Delete,
    Rename,
    Copy,
}

#[derive(Debug, Default)]
pub struct FileDiff<'a> {
    pub action: Action,
    /// As written, with any prefix; only a rename's or a copy's never have one.
    pub old_name: Option<String>,
    pub new_name: Option<String>,
    pub executable: Option<bool>,
    pub hunks: Vec<Hunk<'a>>,
    pub binary: Option<Binary>,
    source: Range<usize>,
}

pub struct Diff<'a> {
    pub lines: Vec<&'a [u8]>,
    pub files: Vec<FileDiff<'a>>,
}

impl<'a> Diff<'a> {
    /// Text that holds no diff gives no files.
    pub fn parse(text: &'a [u8]) -> Result<Self, Error> {
        let starts = |line: &[u8]| {
            [&b"diff --"[..], b"@@ -", b"+++ ", CONTEXT_RULE].iter().any(|s| line.starts_with(s))
        };
        if !lines(text).any(starts) {
            return Ok(Self { lines: Vec::new(), files: Vec::new() });
        }
        if lines(text).count() > limits::PATCH_LINES {
            let limit = limits::PATCH_LINES;
            return Err(Error::new(format!("the patch is longer than the limit of {limit} lines")));
        }
        let lines: Vec<_> = lines(text).collect();
        let mut cursor = Cursor { lines: &lines, at: 0 };
        let mut files = Vec::new();
        while cursor.at < lines.len() {
            match file(&mut cursor)? {
                Some(file) => files.push(file),
                None => skip_prose(&mut cursor, &files)?,
            }
            if files.len() > limits::ARCHIVE_FILES {
                let limit = limits::ARCHIVE_FILES;
                return Err(cursor.error(format!("the patch is past the limit of {limit} files")));
            }
        }
        let diff = Self { lines, files };
        diff.check_against_diffstat()?;
        Ok(diff)
    }

    /// The diff alone, without the prose and signature around it.
    pub fn bare(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for file in &self.files {
            self.lines[file.source.clone()].iter().for_each(|line| text.extend(*line));
            if !text.ends_with(b"\n") {
                text.push(b'\n');
            }
            if file.binary.is_some() {
                text.push(b'\n');
            }
        }
        text
    }

    /// A cut between hunks shows only in the summary above them. With git's signature at the end,
    /// nothing was cut, and a stale summary means that someone edited the patch.
    fn check_against_diffstat(&self) -> Result<(), Error> {
        let (Some(first), Some(last)) = (self.files.first(), self.files.last()) else {
            return Ok(());
        };
        let summary = self.lines[..first.source.start]
            .iter()
            .rev()
            .map(|line| lossy(line))
            .find(|line| line.contains(" file changed, ") || line.contains(" files changed, "));
        let signed = self.lines[last.source.end..].iter().any(|line| lossy(line) == "--");
        let Some(summary) = summary.filter(|_| !signed) else { return Ok(()) };
        let counts = summary.split_whitespace().filter_map(|word| word.parse::<u32>().ok());
        let lines = self.files.iter().flat_map(|file| &file.hunks).flat_map(|hunk| &hunk.lines);
        let found = self.files.len() + lines.filter(|line| line.kind != Kind::Context).count();
        if found < counts.map(|count| count as usize).sum() {
            let message = format!(
                "the patch is cut short: it holds less than its summary, `{}`; download it again, \
                 or delete that line if you shortened the patch yourself",
                summary.trim()
            );
            return Err(Error::new(message).at_line(self.lines.len()));
        }
        Ok(())
    }
}

/// Steps over a line between files, unless that would drop a change.
fn skip_prose(cursor: &mut Cursor, earlier: &[FileDiff]) -> Result<(), Error> {
    let after_file = !earlier.is_empty();
    let line = cursor.peek(0);
    let is_last = cursor.at + 1 == cursor.lines.len();
    let starts_header = line.starts_with(b"--- ") || line.starts_with(b"*** ");
    if after_file && is_last && (starts_header || line.starts_with(b"diff ")) {
        return Err(cursor.cut_short());
    }
    if line.starts_with(b"@@ -") || (after_file && starts_context_hunk(cursor, 0)) {
        return Err(cursor.error(
            "this hunk follows no file's header: the patch is an excerpt, or was mangled by a \
             mail client that wrapped its lines; get it as an attachment",
        ));
    }
    if line.starts_with(b"diff --cc ") || line.starts_with(b"diff --combined ") {
        return Err(cursor.error("a merge's combined diff cannot be applied; use `git diff A B`"));
    }
    if after_file && is_binary_notice(line) {
        return Err(lacks_binary_data(cursor));
    }
    cursor.at += 1;
    Ok(())
}

fn is_binary_notice(line: &[u8]) -> bool {
    line.starts_with(b"Binary files ") && line.trim_ascii_end().ends_with(b" differ")
}

fn lacks_binary_data(cursor: &Cursor) -> Error {
    cursor.error("the patch changes a binary file but lacks its data; use `git diff --binary`")
}

fn starts_context_hunk(cursor: &Cursor, ahead: usize) -> bool {
    cursor.peek(ahead).starts_with(CONTEXT_RULE) && cursor.peek(ahead + 1).starts_with(b"*** ")
}

fn file<'a>(cursor: &mut Cursor<'a, '_>) -> Result<Option<FileDiff<'a>>, Error> {
    let start = cursor.at;
    let mut file = FileDiff::default();
    let from_git = cursor.peek(0).starts_with(b"diff --git ");
    let is_whole = from_git && git_header(cursor, &mut file)?;
    let (old, new) = (cursor.peek(0), cursor.peek(1));
    let is_unified = old.starts_with(b"--- ") && new.starts_with(b"+++ ");
    let is_context = old.starts_with(b"*** ")
        && new.starts_with(b"--- ")
        && (from_git || cursor.peek(2).starts_with(b"*") || cursor.peek(2).is_empty());
    if from_git && old.starts_with(b"GIT binary patch") {
        cursor.at += 1;
        file.binary = Some(binary::parse(cursor)?);
    } else if is_unified || is_context {
        cursor.at += 2;
        while is_unified && cursor.peek(0).starts_with(b"@@") {
            file.hunks.push(hunk::unified(cursor)?);
        }
        while is_context && cursor.peek(0).starts_with(CONTEXT_RULE) {
            file.hunks.push(hunk::context(cursor)?);
        }
        if file.hunks.is_empty() {
            return Err(cursor.stray_line());
        }
        name_from_headers(&mut file, &lossy(&old[4..]), &lossy(&new[4..]));
    } else if !from_git {
        return Ok(None);
    } else if is_binary_notice(old) {
        return Err(lacks_binary_data(cursor));
    } else if !is_whole {
        return Err(cursor.stray_line());
    }
    file.source = start..cursor.at;
    Ok(Some(file))
}

/// Returns whether the header is a whole change by itself, such as a plain rename.
fn git_header(cursor: &mut Cursor, file: &mut FileDiff) -> Result<bool, Error> {
    (file.old_name, file.new_name) = git_names(&lossy(&cursor.peek(0)[11..])).unzip();
    cursor.at += 1;
    let (mut is_whole, mut expects_content) = (false, false);
    loop {
        let line = lossy(cursor.peek(0));
        let words: Vec<_> = line.splitn(3, ' ').collect();
        let is_special = |mode: &str| mode.ends_with("120000") || mode.ends_with("160000");
        match words[..] {
            ["old" | "new" | "deleted", "mode" | "file", mode] | ["index", _, mode]
                if is_special(mode) =>
            {
                return Err(cursor.error("a patch may not touch a symbolic link or a submodule"));
            }
            ["new", kind @ ("mode" | "file"), mode] => {
                file.executable = Some(mode.ends_with("755"));
                is_whole = kind == "mode";
                if kind == "file" {
                    file.action = Action::Create;
                }
            }
            ["deleted", "file", _] => file.action = Action::Delete,
            ["rename" | "copy", "from", name] => file.old_name = Some(unquote(name).0),
            [verb @ ("rename" | "copy"), "to", name] => {
                file.new_name = Some(unquote(name).0);
                file.action = if verb == "copy" { Action::Copy } else { Action::Rename };
                is_whole = true;
            }
            ["index", blobs, ..] => {
                let is_empty =
                    |blob: &str| blob.starts_with(EMPTY_BLOB) || blob.starts_with("0000000");
                is_whole = blobs.split_once("..").is_some_and(|(a, b)| is_empty(a) && is_empty(b));
                expects_content = !is_whole;
            }
            ["similarity" | "dissimilarity", "index", share] => expects_content = share != "100%",
            ["old", "mode", _] => {}
            _ => return Ok(is_whole && !expects_content),
        }
        cursor.at += 1;
    }
}

/// Names with spaces are not quoted, but unless the file is renamed, both are equally long.
fn git_names(both: &str) -> Option<(String, String)> {
    if both.starts_with('"') {
        let (old, rest) = unquote(both);
        return Some((old, unquote(rest.trim_start()).0));
    }
    let (old, new) = both.split_at_checked(both.len() / 2)?;
    let (old, new) = new.strip_prefix(' ').map(|new| (old, new)).or(both.split_once(' '))?;
    Some((old.to_owned(), new.to_owned()))
}

fn name_from_headers(file: &mut FileDiff, old: &str, new: &str) {
    if matches!(file.action, Action::Rename | Action::Copy) {
        return;
    }
    let side = |header: &str, other: Kind| {
        let (name, date) = name_and_date(header);
        // `diff -N` dates a missing file at the epoch, in local time.
        let is_epoch = date.contains("1970") || date.contains("1969");
        let is_empty = file.hunks.iter().all(|hunk| hunk.without(other).next().is_none());
        let is_missing = name == "/dev/null" || (is_epoch && is_empty);
        (Some(name).filter(|name| name != "/dev/null"), is_missing)
    };
    let ((old, created), (new, deleted)) = (side(old, Kind::Added), side(new, Kind::Removed));
    (file.old_name, file.new_name) = (old.or(file.old_name.take()), new.or(file.new_name.take()));
    if created {
        file.action = Action::Create;
    } else if deleted {
        file.action = Action::Delete;
    }
}

fn name_and_date(header: &str) -> (String, &str) {
    let header = header.trim_start();
    if header.starts_with('"') {
        return unquote(header);
    }
    let parts = header
        .split_once('\t')
        .or(header.split_once("  "))
        .or_else(|| header.split_once(' ').filter(|(_, date)| date.matches(':').count() >= 2));
    let (name, date) = parts.unwrap_or((header, ""));
    (name.to_owned(), date)
}

/// Reads a name that may be quoted as in C, and returns what follows it.
fn unquote(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else { return (text.to_owned(), "") };
    let (mut name, mut rest) = (Vec::new(), quoted.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] | [b'"', ..] => break,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            // The other escapes are control characters, which no path may hold.
            [b'\\', ..] => (0, 1),
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
    let after = quoted.get(quoted.len() - rest.len() + 1..).unwrap_or("");
    (String::from_utf8_lossy(&name).into_owned(), after)
}
