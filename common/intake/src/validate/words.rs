//! What names and short texts may hold.

use super::{at_most, ensure};
use crate::{Error, path, text::one_line};
use patchbench_model::spec::Settings;
use patchbench_model::{Value, limits};

/// These would move the server away from its private socket and folder, or read other files.
const RESERVED_SETTINGS: [&str; 11] = [
    "config_file",
    "data_directory",
    "external_pid_file",
    "hba_file",
    "ident_file",
    "include",
    "include_dir",
    "include_if_exists",
    "listen_addresses",
    "port",
    "unix_socket_directories",
];

pub fn line(key: &str, text: &str, limit: usize) -> Result<(), Error> {
    at_most(text.chars().count(), limit, key, "characters")?;
    ensure(!text.contains(char::is_control), key, || {
        format!("`{}` holds a line break, tab or other control character", one_line(text))
    })
}

pub fn text(key: &str, text: &str) -> Result<(), Error> {
    line(key, text, limits::TEXT_CHARS)
}

pub fn pattern(key: &str, pattern: &str) -> Result<(), Error> {
    text(key, pattern)?;
    regex_lite::Regex::new(pattern).map(drop).map_err(|error| {
        Error::new(format!("`{pattern}` is not a regular expression: {error}")).at_key(key)
    })
}

/// A path, address or ref, which a program must not take for an option.
pub fn operand(key: &str, operand: &str) -> Result<(), Error> {
    text(key, operand)?;
    ensure(!operand.trim().is_empty() && !operand.starts_with('-'), key, || {
        format!("`{key}` may not be empty or start with `-`")
    })
}

/// A column's or a table's name, which is also safe as the name of a file.
pub fn name(key: &str, name: &str) -> Result<(), Error> {
    line(key, name, limits::NAME_CHARS)?;
    ensure(path::is_name(name) && name.trim() == name && !name.starts_with('-'), key, || {
        format!(
            "`{name}` cannot be a name: it must not be empty, hold a slash, start with `-`, or \
             start or end with a space"
        )
    })
}

/// Letters, digits, `_` and any of `also`, not starting with a digit or one of `also`.
pub fn identifier(key: &str, name: &str, also: &str) -> Result<(), Error> {
    line(key, name, limits::NAME_CHARS)?;
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || also.contains(c));
    ensure(is_valid, key, || {
        format!("`{name}` cannot be a name here; use letters, digits and `_{also}`, a letter first")
    })
}

pub fn value(key: &str, value: &Value, limit: usize) -> Result<(), Error> {
    let is_finite = !matches!(value, Value::Float(number) if !number.is_finite());
    ensure(is_finite, key, || format!("`{value}` is not a finite number"))?;
    line(key, &value.to_string(), limit)
}

pub fn settings(settings: &Settings) -> Result<(), Error> {
    at_most(settings.len(), limits::LIST_ITEMS, "settings", "settings")?;
    for (name, setting) in settings {
        let key = format!("settings.{name}");
        identifier(&key, name, ".")?;
        ensure(!RESERVED_SETTINGS.contains(&name.to_lowercase().as_str()), &key, || {
            format!("`{name}` cannot be set: each server runs on a private socket and folder")
        })?;
        value(&key, setting, limits::TEXT_CHARS)?;
    }
    Ok(())
}
