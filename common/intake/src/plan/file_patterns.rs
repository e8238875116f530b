//! Names of files with `*` or `?`. What is timed gets the axis `query`, and a list gets every match.

use crate::{Error, Reader, path};
use patchbench_model::Value;
use patchbench_model::spec::{FILE_KEYS, WorkloadSpec};
use patchbench_model::value::List;
use regex_lite::Regex;
use std::collections::BTreeSet;

const AXIS: &str = "query";

pub fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?'])
}

pub fn expand(spec: &mut WorkloadSpec, reader: &dyn Reader) -> Result<(), Error> {
    // Lists go first, so that `*.sql` leaves out the setup however that is named.
    let named = named_files(spec);
    for (key, names) in [
        ("scripts", &mut spec.scripts),
        ("setup", &mut spec.setup),
        ("reset", &mut spec.reset),
        ("after_open", &mut spec.after_open),
        ("recovery", &mut spec.recovery),
        ("backlog", &mut spec.backlog),
        ("files", &mut spec.files),
    ] {
        for name in std::mem::take(&mut names.0) {
            let found = matches(&name, &named, reader).map_err(|error| error.at_key(key))?;
            names.0.extend(found.unwrap_or_else(|| vec![name]));
        }
    }
    let named = named_files(spec);
    for (key, name) in [
        ("script", &mut spec.script),
        ("statement", &mut spec.statement),
        ("query", &mut spec.query),
    ] {
        let Some(name) = name else { continue };
        let Some(found) = matches(name, &named, reader).map_err(|error| error.at_key(key))? else {
            continue;
        };
        let pattern = path::tidy(name);
        let (folder, file) = split(&pattern);
        let ending = file.rfind('.').map(|at| &file[at..]).filter(|it| !is_pattern(it));
        let ending = ending.unwrap_or_default();
        let stems = found.iter().map(|it| value(&it[folder.len()..it.len() - ending.len()]));
        // The user's own values choose among the files.
        spec.axes.entry(AXIS.into()).or_insert_with(|| List(stems.collect()));
        *name = format!("{folder}{{{AXIS}}}{ending}");
    }
    Ok(())
}

fn named_files(spec: &mut WorkloadSpec) -> BTreeSet<String> {
    let names = |key: &patchbench_model::spec::FileKey| {
        Vec::from_iter((key.names)(spec).into_iter().map(|name| path::tidy(name)))
    };
    FILE_KEYS.iter().flat_map(names).collect()
}

/// The paths that a pattern matches, in order and without those of `named`. None for a plain name.
fn matches(
    written: &str,
    named: &BTreeSet<String>,
    reader: &dyn Reader,
) -> Result<Option<Vec<String>>, Error> {
    if !is_pattern(written) || reader.read(written).is_ok() {
        return Ok(None);
    }
    let pattern = path::tidy(written);
    let (folder, file) = split(&pattern);
    if is_pattern(folder) || pattern.contains('{') {
        return Err(Error::new(format!(
            "`{written}` cannot be a pattern: it must name one folder and no axis, as in queries/*.sql"
        )));
    }
    let expression = regex_lite::escape(file).replace(r"\*", ".*").replace(r"\?", ".");
    let expression =
        Regex::new(&format!("^{expression}$")).map_err(|error| Error::new(error.to_string()))?;
    let names = reader.list(folder).map_err(Error::new)?.into_iter();
    let names = names.filter(|name| !name.starts_with('.') && expression.is_match(name));
    let mut paths = Vec::from_iter(names.map(|name| format!("{folder}{name}")));
    // Among uploads, two paths may lead to one file.
    let is_same = |path: &str, other: &str| {
        split(path).1 == split(other).1 && reader.read(path) == reader.read(other)
    };
    paths.retain(|path| !named.iter().any(|other| is_same(path, other)));
    if paths.is_empty() {
        return Err(Error::new(format!(
            "no file matches `{written}`, other keys' files aside; paths are relative to the spec"
        )));
    }
    crate::validate::check_file_count(paths.len())?;
    paths.sort_by_cached_key(|path| (natural_order(path), path.clone()));
    Ok(Some(paths))
}

/// The folder with its slash, and the file's name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

/// Puts `q2` before `q10`.
fn natural_order(name: &str) -> Vec<(Option<u128>, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (String::from_utf8_lossy(run).parse().ok(), run.to_vec())).collect()
}

/// `7.sql` gives a number, as `--axis query=7` and `exclude` do.
fn value(stem: &str) -> Value {
    let number = stem.parse().ok().filter(|number: &i64| number.to_string() == stem);
    number.map_or_else(|| Value::Text(stem.into()), Value::Int)
}
