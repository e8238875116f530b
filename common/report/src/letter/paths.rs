//! Keeps the sender's folders out of a public mail.

/// These are the same on every machine, and say nothing about this one's user.
const SYSTEM_FOLDERS: [&str; 6] = ["/usr/", "/lib/", "/bin/", "/dev/", "/proc/", "/sys/"];

/// Cuts each absolute path down to its last part, as in `.../postgres.log`.
pub(crate) fn without_paths(text: &str) -> String {
    let is_gap = |it: char| it.is_whitespace() || "\"'`=(),".contains(it);
    let shortened = |piece: &str| {
        let word = piece.trim_end_matches(is_gap);
        let (flag, path) = word.split_at(word.find('/')?);
        let is_local = ["", "-I", "-L"].contains(&flag)
            && !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let (folders, name) = path.trim_end_matches('/').rsplit_once('/')?;
        (is_local && !folders.is_empty())
            .then(|| format!("{flag}.../{name}{}", &piece[word.len()..]))
    };
    text.split_inclusive(is_gap).map(|piece| shortened(piece).unwrap_or(piece.into())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_local_paths_are_cut() {
        let kept = "a/b/c 1 / 2 /* x */ https://example.org/a/b /usr/bin/gcc";
        assert_eq!(super::without_paths(kept), kept);
        assert_eq!(
            super::without_paths("open \"/home/me/x.sql\": -I/opt/a/include --with=/opt/b/,"),
            "open \".../x.sql\": -I.../include --with=.../b,"
        );
    }
}
