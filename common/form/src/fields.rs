//! Moves values between a part of a spec and the form's fields, which bear the spec's key names.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value as Json;
use std::collections::BTreeMap;

/// Text by the name of its field: what was typed there, or what is wrong with that.
pub type Fields = BTreeMap<String, String>;

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Whole,
    Tick,
    /// A list with an item on each line.
    Lines,
    /// A list with commas.
    Words,
    /// A table with `name = value` on each line.
    Pairs,
}

pub type Keys = [(&'static str, Kind)];

pub const RUN: &Keys = &[
    ("title", Kind::Text),
    ("thread", Kind::Text),
    ("base.name", Kind::Text),
    ("base.release", Kind::Text),
    ("base.git", Kind::Text),
    ("base.ref", Kind::Text),
    ("base.tarball", Kind::Text),
    ("base.sha256", Kind::Text),
    ("base.cflags", Kind::Text),
    ("base.configure", Kind::Lines),
    ("base.settings", Kind::Pairs),
    ("measure.precision", Kind::Text),
    ("measure.budget", Kind::Text),
    ("measure.rounds", Kind::Whole),
    ("measure.duration", Kind::Text),
    ("measure.margin", Kind::Text),
    ("measure.mode", Kind::Text),
    ("measure.layouts", Kind::Text),
    ("measure.control", Kind::Tick),
    ("measure.each_patch", Kind::Tick),
    ("evidence.profile", Kind::Tick),
    ("evidence.check", Kind::Tick),
    ("queue.hosts", Kind::Lines),
    ("queue.labels", Kind::Words),
    ("queue.priority", Kind::Whole),
    ("queue.time_limit", Kind::Text),
];

pub const VARIANT: &Keys = &[
    ("ref", Kind::Text),
    ("release", Kind::Text),
    ("cflags", Kind::Text),
    ("configure", Kind::Lines),
    ("settings", Kind::Pairs),
];

fn pointer(key: &str) -> String {
    format!("/{}", key.replace('.', "/"))
}

fn json(part: &impl Serialize) -> Json {
    serde_json::to_value(part).expect("a spec has only string keys")
}

pub fn fill(fields: &mut Fields, prefix: &str, keys: &Keys, part: &impl Serialize) {
    let part = json(part);
    for (key, kind) in keys {
        let value = part.pointer(&pointer(key)).unwrap_or(&Json::Null);
        fields.insert(format!("{prefix}{key}"), write(value, *kind));
    }
}

/// Changes `part` only where a field says something else, so what a field cannot express survives.
pub fn overlay<Part: Serialize + DeserializeOwned>(
    part: &mut Part,
    prefix: &str,
    keys: &Keys,
    fields: &Fields,
    problems: &mut Fields,
) {
    for (key, kind) in keys {
        let name = format!("{prefix}{key}");
        let typed = fields.get(&name).map_or("", |text| text.trim());
        let mut changed = json(part);
        let slot = key.split('.').fold(&mut changed, |table, key| &mut table[key]);
        if write(slot, *kind) == typed {
            continue;
        }
        let outcome = read(typed, *kind).map(|value| *slot = value).and_then(|()| {
            drop_nulls(&mut changed);
            serde_json::from_value(changed).map_err(|error| match kind {
                Kind::Whole => format!("`{typed}` is out of range"),
                _ => error.to_string(),
            })
        });
        match outcome {
            Ok(changed) => *part = changed,
            Err(problem) => drop(problems.insert(name, problem)),
        }
    }
}

/// A key that is absent takes its default, which a null does not.
fn drop_nulls(value: &mut Json) {
    if let Json::Object(table) = value {
        table.retain(|_, value| !value.is_null());
        table.values_mut().for_each(drop_nulls);
    }
}

fn write(value: &Json, kind: Kind) -> String {
    let join = |items: Vec<String>| items.join(if let Kind::Words = kind { ", " } else { "\n" });
    match (value, kind) {
        (Json::Null, _) | (Json::Bool(false), Kind::Tick) => String::new(),
        (Json::String(text), _) => text.clone(),
        (Json::Array(items), _) => join(items.iter().map(|item| write(item, kind)).collect()),
        (Json::Object(pairs), _) => {
            let pair = |(name, value)| match write(value, kind) {
                text if text.contains('#') => format!("{name} = '{text}'"),
                text => format!("{name} = {text}"),
            };
            join(pairs.iter().map(pair).collect())
        }
        (other, _) => other.to_string(),
    }
}

fn read(typed: &str, kind: Kind) -> Result<Json, String> {
    let items = |separator| typed.split(separator).map(str::trim).filter(|item| !item.is_empty());
    Ok(match kind {
        Kind::Text | Kind::Whole if typed.is_empty() => Json::Null,
        Kind::Text => typed.into(),
        Kind::Whole => {
            typed.parse::<i64>().map_err(|_| format!("`{typed}` is not a whole number"))?.into()
        }
        Kind::Tick => (!typed.is_empty()).into(),
        Kind::Lines => items('\n').collect(),
        Kind::Words => items(',').collect(),
        Kind::Pairs => {
            pairs(typed)?.into_iter().map(|(name, value)| (name, unquoted(value))).collect()
        }
    })
}

/// Reads `name = value` lines, as postgresql.conf has them.
pub fn pairs(typed: &str) -> Result<Vec<(&str, &str)>, String> {
    let mut pairs = Vec::new();
    for line in typed.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')) {
        let (name, value) =
            line.split_once('=').ok_or_else(|| format!("write `{line}` as name = value"))?;
        let name = name.trim();
        if pairs.iter().any(|(earlier, _)| *earlier == name) {
            return Err(format!("`{name}` stands twice; keep one"));
        }
        let mut quote = None;
        let starts_comment = |c: char| {
            quote = match (quote, c) {
                (None, '\'' | '"') => Some(c),
                (Some(open), _) if open == c => None,
                _ => quote,
            };
            c == '#' && quote.is_none()
        };
        if value.chars().any(starts_comment) {
            return Err(format!(
                "`{line}` has a comment; remove it, or put the value in quotes if `#` is part of it"
            ));
        }
        pairs.push((name, value.trim()));
    }
    Ok(pairs)
}

fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or_else(|| inside('"')).unwrap_or(value)
}
