//! Words for commands that we print for a person to type.

pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_./=,:%@+".contains(it));
    if is_plain {
        word.into()
    } else {
        shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
    }
}
