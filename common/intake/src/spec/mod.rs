//! `bench.toml`, read as people write it.

mod node;
mod notes;
mod repair;
mod values;
mod write;

pub use notes::{axis_note, notes};
pub use values::{axis, axis_values};
pub(crate) use write::set_keys;
pub use write::to_toml;

use crate::{Error, text};
use patchbench_model::{Spec, limits};
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

pub fn parse(name: &str, bytes: &[u8]) -> Result<Spec, Error> {
    text::check_size(name, bytes, limits::SPEC_BYTES)?;
    let source = repair::repair(&text::decode(name, bytes)?);
    let table = DeTable::parse(&source).map_err(|error| syntax(&source, &error).in_file(name))?;
    let root = DeValue::Table(table.into_inner());
    Spec::deserialize(node::Node::root(&root)).map_err(|error| at_key(error, name, &source, &root))
}

/// Adds the spec's name and the line of `error.key`, or of the nearest table that holds it.
pub fn locate(error: Error, name: &str, text: &str) -> Error {
    let source = text::decode(name, text.as_bytes()).map(|text| repair::repair(&text));
    let source = source.unwrap_or_default();
    let table = DeTable::parse(&source).map(|table| table.into_inner()).unwrap_or_default();
    at_key(error, name, &source, &DeValue::Table(table))
}

fn at_key(error: Error, name: &str, source: &str, root: &DeValue) -> Error {
    // One that points into a patch or script is better as it is.
    if error.file.is_some() {
        return error;
    }
    let offset = error.key.as_ref().and_then(|key| offset_of(root, key));
    let line = offset.map(|offset| text::line_at(source.as_bytes(), offset));
    Error { line, ..error.in_file(name) }
}

fn offset_of(value: &DeValue, key: &str) -> Option<usize> {
    let after = |name: &str| match key.strip_prefix(name)? {
        "" => Some(""),
        rest => rest.strip_prefix('.'),
    };
    let (start, inner, rest) = match value {
        // A name may hold dots, so the longest that fits is the one.
        DeValue::Table(table) => table
            .iter()
            .filter_map(|(name, inner)| Some((name.span().start, inner, after(name.get_ref())?)))
            .min_by_key(|(_, _, rest)| rest.len())?,
        DeValue::Array(items) => {
            let index = key.split('.').next()?;
            let item = items.get(index.parse::<usize>().ok()?)?;
            (item.span().start, item, after(index)?)
        }
        _ => return None,
    };
    let inner = inner.get_ref();
    // A list may be written as its only item.
    let deeper = offset_of(inner, rest).or_else(|| offset_of(inner, rest.strip_prefix("0.")?));
    Some(deeper.unwrap_or(start))
}

fn syntax(source: &str, error: &toml::de::Error) -> Error {
    let Some(span) = error.span() else { return Error::new(error.message()) };
    let number = text::line_at(source.as_bytes(), span.start.min(source.trim_end().len()));
    let is_unclosed = |line: &&str| {
        !line.trim_start().starts_with('#') && line.matches('{').count() > line.matches('}').count()
    };
    let before = Vec::from_iter(source.lines().take(number - 1));
    let [opened, closed] = ['{', '}']
        .map(|brace| before.iter().map(|line| line.matches(brace).count()).sum::<usize>());
    // An inline table may span lines, so the parser notices only at the next table's header.
    if opened > closed
        && source.lines().nth(number - 1).is_some_and(|line| line.starts_with('['))
        && let Some(index) = before.iter().rposition(is_unclosed)
    {
        let message =
            format!("the `{{` in `{}` is never closed; add `}}`", text::one_line(before[index]));
        return Error::new(message).at_line(index + 1);
    }
    let line = text::one_line(source.lines().nth(number - 1).unwrap_or(""));
    let hint = if line.starts_with('>') {
        "; remove the `>` that a mail put before each line"
    } else if error.message().contains("leading zero") {
        "; write numbers without separators, as 1000 or 1k"
    } else if line == "[workloads]" {
        "; start each workload with [[workloads]]"
    } else {
        ""
    };
    Error::new(format!("{} in `{line}`{hint}", error.message())).at_line(number)
}
