//! Paths as text, with `/` between their parts.

use patchbench_model::limits;

/// The most that file systems take for one part.
const NAME_BYTES: usize = 255;

/// With `/` for `\`, and without `.`, empty parts or a final slash.
pub fn tidy(path: &str) -> String {
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let root = if path.starts_with(['/', '\\']) { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// `path` as seen from the folder of `file`, with each `..` resolved that can be.
pub fn beside(file: &str, path: &str) -> String {
    let folder = &file[..file.rfind('/').map_or(0, |at| at + 1)];
    let joined = tidy(&format!("{folder}{path}"));
    let mut parts = Vec::new();
    for part in joined.split('/') {
        if part == ".." && parts.last().is_some_and(|last| !matches!(*last, "" | ".." | "~")) {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~']) || path.get(1..3) == Some(":/")
}

pub fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..")
        && name.len() <= NAME_BYTES
        && !name.contains(|c: char| c.is_control() || c == '/' || c == '\\')
}

/// Whether joining it to a folder names something inside that folder.
pub fn is_inside(path: &str) -> bool {
    path.len() <= limits::TEXT_CHARS && path.split('/').all(is_name)
}

/// The text as the name of one file.
pub fn file_name(text: &str) -> String {
    let name = text.replace(|c: char| c.is_control() || c == '/' || c == '\\', "-");
    let name = &name[..name.floor_char_boundary(NAME_BYTES)];
    if is_name(name) { name } else { "unnamed" }.to_owned()
}
