//! Says how values were read that could have meant something else.

use super::{repair, values};
use crate::text;
use toml::de::{DeTable, DeValue};

/// The notes on a spec that [`parse`](super::parse) accepts.
pub fn notes(name: &str, bytes: &[u8]) -> Vec<String> {
    let written = text::decode(name, bytes).unwrap_or_default();
    let source = repair::repair(&written);
    let root =
        DeValue::Table(DeTable::parse(&source).map(|it| it.into_inner()).unwrap_or_default());
    let workloads = root.get("workloads").into_iter().flat_map(|it| items(it.get_ref()));
    let axes =
        workloads.filter_map(|workload| workload.get("axes")?.get_ref().as_table()).flatten();
    let mut notes = repairs(name, &written, &source);
    for (axis, values) in axes {
        let texts = items(values.get_ref()).into_iter().filter_map(DeValue::as_str);
        notes.extend(millions(axis.get_ref(), texts).map(|note| {
            format!("{name}:{}: {note}", text::line_at(source.as_bytes(), axis.span().start))
        }));
    }
    notes
}

/// One for each line that was not TOML as it stood. A repair never moves a line.
fn repairs(name: &str, written: &str, repaired: &str) -> Vec<String> {
    let lines = written.lines().zip(repaired.lines()).zip(1..);
    let note = |((before, after), line): ((&str, &str), usize)| match text::one_line(after) {
        after if after.is_empty() => format!("{name}:{line}: this line was left out"),
        after if after == text::one_line(before) || before.contains(text::is_invisible) => {
            format!("{name}:{line}: odd spaces or invisible characters were cleared from `{after}`")
        }
        after => format!("{name}:{line}: this is not TOML, and was read as `{after}`"),
    };
    lines.filter(|((before, after), _)| before != after).map(note).collect()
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
