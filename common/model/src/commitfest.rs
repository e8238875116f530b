//! How a commitfest entry is compared: cfbot's branch against the master that it was applied to.

use crate::spec::BaseSpec;

/// Here cfbot keeps a branch for each entry.
pub const REPOSITORY: &str = "https://github.com/postgresql-cfbot/postgresql.git";

/// Reads an entry's number or link.
pub fn entry(word: &str) -> Result<u32, String> {
    let number = word.trim_end_matches('/').rsplit(['/', '#']).next().unwrap_or(word);
    number.parse().map_err(|_| "give the entry's number or link, as in 5018".into())
}

pub fn branch(entry: u32) -> String {
    format!("cf/{entry}")
}

/// The branch merges the entry's patches into master, which is thus the first parent.
pub fn base(entry: u32, repository: &str) -> BaseSpec {
    BaseSpec {
        name: Some("master".into()),
        git: Some(repository.into()),
        git_ref: Some(format!("{}^", branch(entry))),
        ..BaseSpec::default()
    }
}
