//! What the name of a column says about its role.

/// Names of columns that count repetitions, and so are hardly axes.
const REPETITIONS: &str = "run rep repeat repetition iteration iter trial sample attempt try i";
const BASES: &str = "master head main base baseline before unpatched vanilla upstream old v0";
const PATCHED: &str = "patch patched after new";
const USUAL_AXES: &str = "clients threads jobs connections workers rows scale partitions round";
const DERIVED: &str = "diff difference delta change ratio speedup gain improvement regression pct \
    percent vs stddev stdev std sd stderr cv";
const SUMMARIES: &str = "avg average mean median min max best total sum";

/// Letter case and spacing do not matter in a column's name.
pub(super) fn normal(name: &str) -> String {
    let words: Vec<_> = name.trim_start_matches('#').split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// The words of a name in lower case. `execTime_p99` has three.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether the word is among those of a list that spaces separate.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn has_word(name: &str, list: &str) -> bool {
    words(name).iter().any(|word| is_among(word, list))
}

pub(super) fn counts_repetitions(name: &str) -> bool {
    is_among(name, REPETITIONS)
}

/// `run 2`, `run2`, `r2`, `#2`, `2nd run` or `2`.
pub(super) fn is_one_run(name: &str) -> bool {
    let letters = name.replace(|it: char| !it.is_alphabetic(), " ");
    let is_filler = |word| counts_repetitions(word) || is_among(word, "round r st nd rd th");
    name.contains(|it: char| it.is_ascii_digit()) && letters.split_whitespace().all(is_filler)
}

pub(super) fn is_base(name: &str) -> bool {
    has_word(name, BASES)
}

pub(super) fn is_patched(name: &str) -> bool {
    let is_version =
        |word: &String| word.strip_prefix('v').is_some_and(|it| it.parse::<u64>().is_ok());
    has_word(name, PATCHED) || words(name).iter().any(is_version)
}

pub(super) fn is_usual_axis(name: &str) -> bool {
    is_among(name, USUAL_AXES)
}

/// A column that is computed from others, such as `diff` or `patched/master`.
pub(super) fn is_derived(name: &str) -> bool {
    let is_quotient = name.split_once('/').is_some_and(|(_, below)| is_base(below));
    has_word(name, DERIVED) || name.contains(['%', '±']) || is_quotient
}

pub(super) fn is_summary(name: &str) -> bool {
    words(name).first().is_some_and(|word| is_among(word, SUMMARIES)) && !is_base(name)
}
