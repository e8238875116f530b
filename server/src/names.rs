//! Names of tokens, agents and labels, which are keys and appear in logs.

use crate::error::{Error, Result};
use patchbench_model::limits;

pub fn check_name(what: &str, name: &str) -> Result<()> {
    let length = name.chars().count();
    if (1..=limits::NAME_CHARS).contains(&length) && !name.contains(char::is_control) {
        return Ok(());
    }
    let most = limits::NAME_CHARS;
    Err(Error::Invalid(format!("{what} must have 1 to {most} characters, on one line")))
}

/// Of labels or hosts.
pub fn check_names(what: &str, names: &[String]) -> Result<()> {
    if names.len() > limits::LABELS {
        let (count, most) = (names.len(), limits::LABELS);
        return Err(Error::Invalid(format!("there are {count} {what}; the limit is {most}")));
    }
    names.iter().try_for_each(|name| check_name(&format!("each of the {what}"), name))
}
