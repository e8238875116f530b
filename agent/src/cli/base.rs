//! What `--base` stands for.

use crate::os::fault::bad_input;
use crate::source::is_remote;
use anyhow::Result;
pub use patchbench_model::commitfest::{branch as cfbot_branch, entry as commitfest_entry};
use patchbench_model::spec::BaseSpec;
use patchbench_model::{Value, commitfest};
use std::path::Path;

pub fn source(
    word: &str,
    branches: &[String],
    flag_path: &dyn Fn(&str) -> String,
) -> Result<BaseSpec> {
    let address =
        |word: &str| Some(if is_remote(word) { word.to_owned() } else { flag_path(word) });
    let (path, mut base) = (Path::new(word), BaseSpec::default());
    match word.rsplit_once('#').filter(|_| !path.exists()) {
        Some((repository, git_ref)) => {
            (base.git, base.git_ref) =
                (address(repository).filter(|_| !repository.is_empty()), Some(git_ref.into()))
        }
        None if word == "master" || (word.starts_with("REL_") && !path.exists()) => {
            base.git_ref = Some(word.into())
        }
        None if word.starts_with(|first: char| first.is_ascii_digit())
            && !word.contains('/')
            && !word.contains(".t") =>
        {
            base.release = Some(Value::Text(word.into()))
        }
        None if path.is_file()
            || (is_remote(word) && (word.contains(".tar") || word.ends_with(".tgz"))) =>
        {
            base.tarball = address(word)
        }
        None if is_remote(word)
            || (path.is_dir() && !branches.is_empty())
            || path.join("objects").is_dir() =>
        {
            base.git = address(word)
        }
        None if path.join("bin/postgres").exists() => base.install = address(word),
        None if path.is_dir() => base.dir = address(word),
        None => {
            return Err(bad_input(format!(
                "--base {word} is no release number, `master`, tarball, source tree, install or REPO#REF"
            )));
        }
    }
    Ok(base)
}

/// The base of `--tree`. A word that names no other source is a ref of that checkout, as is `HEAD~1`.
pub fn of_tree(
    tree: &str,
    word: Option<&str>,
    branches: &[String],
    flag_path: &dyn Fn(&str) -> String,
) -> Result<BaseSpec> {
    match word.map(|word| source(word, branches, flag_path)) {
        Some(Ok(base)) => Ok(base),
        _ if Path::new(tree).join(".git").exists() => Ok(BaseSpec {
            git: Some(flag_path(tree)),
            git_ref: Some(word.unwrap_or("HEAD").into()),
            ..BaseSpec::default()
        }),
        Some(Err(error)) => Err(error),
        None => Err(bad_input(format!(
            "--tree {tree} is not the top of a git checkout, so it has no HEAD; name that folder, or add --base"
        ))),
    }
}

pub fn of_commitfest(entry: u32) -> BaseSpec {
    commitfest::base(entry, &crate::source::cfbot())
}
