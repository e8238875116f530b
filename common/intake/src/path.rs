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
