//! The `:variables` that a workload's scripts read.

use patchbench_model::Workload;
use regex_lite::Regex;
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

/// Whether a value from outside would reach a script: one reads it, and does not set it itself.
pub fn is_read(workload: &Workload, name: &str) -> bool {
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
