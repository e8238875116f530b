//! The names of the fields that are not keys of the spec, and names that keep things apart.

/// Holds what no other field shows.
pub const CARRIED: &str = "carried";
/// Says which button was pressed.
pub const ACTION: &str = "do";
pub const TOML: &str = "toml";
pub const UPLOAD: &str = "upload";
/// Stands for the form as a whole among the problems.
pub const WHOLE: &str = "form";
pub const BASE_KIND: &str = "base.kind";
pub const COMMITFEST: &str = "commitfest";
/// Starts the name of an input for one file. The rest is the path that the spec names.
pub const FILE_FOR: &str = "file:";

/// Stands for the pasted workload among the problems.
pub const PASTED: &str = "pasted";
pub const SCRIPT: &str = "pasted.script";
pub const SETUP: &str = "pasted.setup";
pub const RESET: &str = "pasted.reset";
pub const AXES: &str = "pasted.axes";
pub const NAME: &str = "pasted.name";
pub const PROTOCOL: &str = "pasted.protocol";
pub const KIND: &str = "pasted.kind";
pub const CACHE: &str = "pasted.cache";
pub const RATE: &str = "pasted.rate";
pub const CONNECT: &str = "pasted.connect";
/// The values of a menu, each with its label.
pub const KINDS: [(&str, &str); 4] = [
    ("", "A pgbench script, in tps"),
    ("statement", "SQL that runs once, in ms"),
    ("command", "A shell command, in ms"),
    ("recovery", "Recovery of what this SQL wrote, in ms"),
];
pub const PROTOCOLS: [(&str, &str); 3] =
    [("", "simple"), ("extended", "extended"), ("prepared", "prepared")];
pub const CACHES: [(&str, &str); 3] =
    [("", "warm"), ("cold-buffers", "cold buffers"), ("cold", "cold, the system's too")];
/// What the pasted workload is called while [`NAME`] is empty.
pub const PASTED_NAME: &str = "script";

/// Starts the name of each of a variant's fields.
pub fn variant_prefix(number: usize) -> String {
    format!("variants.{number}.")
}

/// `name`, or that with the first number that makes it free.
pub(crate) fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|n| format!("{name}-{n}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}
