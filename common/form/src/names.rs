//! The names of the fields that are not keys of the spec.

/// Holds what no other field shows.
pub const CARRIED: &str = "carried";
/// Says which button was pressed.
pub const ACTION: &str = "do";
pub const TOML: &str = "toml";
pub const UPLOAD: &str = "upload";
/// Stands for the form as a whole among the problems.
pub const WHOLE: &str = "form";
pub const BASE_KIND: &str = "base.kind";

/// Stands for the pasted workload among the problems.
pub const PASTED: &str = "pasted";
pub const SCRIPT: &str = "pasted.script";
pub const SETUP: &str = "pasted.setup";
pub const RESET: &str = "pasted.reset";
pub const AXES: &str = "pasted.axes";
pub const NAME: &str = "pasted.name";
pub const PROTOCOL: &str = "pasted.protocol";
/// What the pasted workload is called while [`NAME`] is empty.
pub const PASTED_NAME: &str = "script";

/// Starts the name of each of a variant's fields.
pub fn variant_prefix(number: usize) -> String {
    format!("variants.{number}.")
}
