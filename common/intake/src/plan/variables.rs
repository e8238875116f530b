//! The variables that a workload's scripts, keys and commands read.

use super::Selection;
use crate::spec::set_keys;
use crate::{Error, suggest};
use patchbench_model::spec::{WorkloadSpec, is_shell_script};
use patchbench_model::{Variant, Workload};
use regex_lite::Regex;
use serde_json::Value as Json;
use std::collections::BTreeSet;

/// Whether a script has `:name`, `:'name'` or `:"name"`, or tests for it with `:{?name}`.
pub fn is_mentioned(script: &str, name: &str) -> bool {
    script.match_indices(name).any(|(at, _)| {
        let before = script[..at].trim_end_matches(['\'', '"', '{', '?']);
        before.ends_with(':')
            && !before.ends_with("::")
            && !script[at + name.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
    })
}

/// Whether a shell's text has `$name` or `${name`.
fn is_expanded(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        (text[..at].ends_with('$') || text[..at].ends_with("${"))
            && !text[at + name.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
    })
}

fn is_in_shell_script(workload: &Workload, name: &str) -> bool {
    let mut scripts = workload.files.iter().filter(|(file, _)| is_shell_script(file));
    scripts.any(|(_, script)| is_expanded(&script.text(), name))
}

/// Whether a key has `{name}`, or the command expands it.
pub fn is_in_keys(spec: &WorkloadSpec, name: &str) -> bool {
    Json::Object(set_keys(spec)).to_string().contains(&format!("{{{name}}}"))
        || spec.command.as_ref().is_some_and(|command| is_expanded(command, name))
}

pub fn is_used(workload: &Workload, name: &str) -> bool {
    is_in_keys(&workload.spec, name)
        || is_in_shell_script(workload, name)
        || workload.files.values().any(|file| is_mentioned(&file.text(), name))
}

/// Without a value of its own, the base would run `:name` as it is written.
pub fn check_base_has_values(workload: &Workload, variants: &[Variant]) -> Result<(), Error> {
    let spec = &workload.spec;
    for variant in variants {
        let is_missing = |name: &&String| {
            !spec.variables.contains_key(*name)
                && !spec.axes.contains_key(*name)
                && (is_in_keys(spec, name) || is_read(workload, name))
        };
        if let Some(name) = variant.variables.keys().find(is_missing) {
            let message = format!(
                "the workload {} uses `{name}`, and the base has no value for it; under [base], \
                 add variables = {{ {name} = \"\" }}",
                workload.name
            );
            return Err(Error::new(message).at_key(key(variant, name)));
        }
    }
    Ok(())
}

/// A variable that nothing uses would leave its variant running the base's SQL, and be called `same`.
/// Where the command line chose the workloads, it may be meant for the others.
pub fn drop_or_refuse_unused(
    variants: &mut [Variant],
    workloads: &[Workload],
    selection: &Selection,
) -> Result<(), Error> {
    let is_unused = |name: &String| !workloads.iter().any(|workload| is_used(workload, name));
    for variant in variants {
        if !selection.workloads.is_empty() {
            variant.variables.retain(|name, _| !is_unused(name));
        } else if let Some(name) = variant.variables.keys().find(|name| is_unused(name)) {
            let known = workloads.iter().flat_map(|it| it.spec.variables.keys().cloned());
            let known = Vec::from_iter(known.chain(workloads.iter().flat_map(undefined)));
            let known = known.iter().map(String::as_str).filter(|known| known != name);
            let fix = match suggest::nearest(name, known) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("write :{name} in a script, or {{{name}}} in a key"),
            };
            let message = format!("nothing uses the variable `{name}`; {fix}");
            return Err(Error::new(message).at_key(key(variant, name)));
        }
    }
    Ok(())
}

fn key(variant: &Variant, name: &str) -> String {
    format!("variants.{}.variables.{name}", variant.name)
}

/// Whether a value from outside would reach a script: one reads it, and does not set it itself.
pub fn is_read(workload: &Workload, name: &str) -> bool {
    if is_in_shell_script(workload, name) {
        return true;
    }
    let escaped = regex_lite::escape(name);
    let sets = format!(r"\\set(shell)?\s+{escaped}\s|\b[Aa][Ss]\s+{escaped}\b[^;\\]*\\[ga]set");
    let Ok(sets) = Regex::new(&sets) else { return false };
    workload.files.values().map(|file| file.text()).any(|script| {
        let Some(set) = is_mentioned(&script, name).then(|| sets.find(&script)) else {
            return false;
        };
        // The old value counts up to the end of the line that replaces it, as in `\set n :n + 1`.
        set.is_none_or(|set| {
            let line = script[set.start()..].lines().next().unwrap_or_default();
            is_mentioned(&script[..set.start() + line.len()], name)
        })
    })
}

/// The scripts' `:names` that no axis has and that stand nowhere else, so that no `\set` or `\gset` can define them.
pub fn undefined(workload: &Workload) -> Vec<String> {
    const AUTOMATIC: [&str; 4] = ["scale", "client_id", "default_seed", "random_seed"];
    let spec = &workload.spec;
    let scripts = workload.files.iter().filter(|(name, _)| !spec.files.contains(name));
    let texts: Vec<_> = scripts.map(|(_, file)| file.text()).collect();
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let words: BTreeSet<_> = texts.iter().flat_map(|text| text.split(|c| !is_in_word(c))).collect();
    let names = words.iter().filter_map(|word| word.strip_prefix(':')?.split(':').next());
    let is_defined = |name: &&str| {
        words.contains(name)
            || AUTOMATIC.contains(name)
            || spec.axes.contains_key(*name)
            || spec.variables.contains_key(*name)
    };
    names.filter(|name| name.len() > 2 && !is_defined(name)).map(str::to_owned).collect()
}
