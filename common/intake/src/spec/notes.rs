//! Says how values were read that could have meant something else.

use super::{repair, values};
use crate::text;
use toml::de::{DeTable, DeValue};

/// The notes on a spec that [`parse`](super::parse) accepts.
pub fn notes(name: &str, bytes: &[u8]) -> Vec<String> {
    let source = repair::repair(&text::decode(name, bytes).unwrap_or_default());
    let root =
        DeValue::Table(DeTable::parse(&source).map(|it| it.into_inner()).unwrap_or_default());
    let workloads = root.get("workloads").into_iter().flat_map(|it| items(it.get_ref()));
    let axes =
        workloads.filter_map(|workload| workload.get("axes")?.get_ref().as_table()).flatten();
    let mut notes = Vec::new();
    for (axis, values) in axes {
        let texts = items(values.get_ref()).into_iter().filter_map(DeValue::as_str);
        notes.extend(millions(axis.get_ref(), texts).map(|note| {
            format!("{name}:{}: {note}", text::line_at(source.as_bytes(), axis.span().start))
        }));
    }
    notes
}

/// The note on a flag that [`axis`](super::axis) accepts.
pub fn axis_note(flag: &str) -> Option<String> {
    let (axis, values) = flag.split_once('=')?;
    millions(axis.trim(), [values].into_iter())
}

/// A list may be written as its only item.
fn items<'a>(value: &'a DeValue<'a>) -> Vec<&'a DeValue<'a>> {
    match value {
        DeValue::Array(items) => items.iter().map(|item| item.get_ref()).collect(),
        _ => vec![value],
    }
}

/// A small `m` also stands for minutes.
fn millions<'a>(axis: &str, texts: impl Iterator<Item = &'a str>) -> Option<String> {
    let items = texts.flat_map(|text| text.split([',', ';', '\n']));
    let items = items.map(|item| item.trim_matches(|c: char| !c.is_alphanumeric() && c != '.'));
    let mut small = items.filter(|item| item.ends_with('m'));
    let (item, number) = small.find_map(|item| Some((item, values::number(item)?)))?;
    Some(format!(
        "`{item}` in the axis `{axis}` was read as {number}; write `{}{item}` to keep it as text",
        values::TEXT_PREFIX
    ))
}
