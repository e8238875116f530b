//! The commits of a range. A merge counts as one commit, with all that it brought in.

use super::Sources;
use super::git::{Depth, Repository};
use crate::os::fault::bad_input;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use patchbench_history::{Commit, MOST_COMMITS};
use patchbench_model::words::shortened;

const FORMAT: &str = "--format=%H%x00%P%x00%T%x00%ct%x00%an%x00%s";

/// From `from` to `to`, both included. `from` must be an ancestor of `to`.
pub fn range(sources: Sources, address: Option<&str>, from: &str, to: &str) -> Result<Vec<Commit>> {
    let repository = Repository::open(sources, address)?;
    let last = repository.resolve(to, Depth::History)?;
    let first = repository.resolve(from, Depth::History)?;
    ensure!(first != last, bad_input(format!("`{from}` and `{to}` are the same commit")));
    let problem = match repository.answer(&["merge-base", &first, &last])? {
        Some(base) if base == first => return between(&repository, &first, &last),
        Some(base) if base == last => "swap them: the older goes first, also for a speed-up".into(),
        Some(base) => format!("start from {base:.10}, where they part"),
        None => "they share no history, or the clone is shallow".into(),
    };
    Err(bad_input(format!("`{from}` is no ancestor of `{to}`; {problem}")))
}

/// These commits, in this order.
pub fn named(sources: Sources, address: Option<&str>, names: &[&str]) -> Result<Vec<Commit>> {
    let repository = Repository::open(sources, address)?;
    names.iter().map(|name| one(&repository, &repository.resolve(name, Depth::History)?)).collect()
}

/// From the commit `known` to the branch's head, also if the branch was rewritten. It is the head
/// alone if the branch has not moved, or if `known` is gone.
pub fn since(
    sources: Sources,
    address: Option<&str>,
    known: Option<&str>,
    branch: &str,
) -> Result<Vec<Commit>> {
    let repository = Repository::open(sources, address)?;
    let head = repository.resolve(branch, Depth::Tip)?;
    let Some(known) = known.filter(|known| **known != head) else {
        return Ok(vec![one(&repository, &head)?]);
    };
    let head = repository.resolve(branch, Depth::History)?;
    match repository.known(known)? {
        Some(known) if known != head => between(&repository, &known, &head),
        _ => Ok(vec![one(&repository, &head)?]),
    }
}

fn between(repository: &Repository, first: &str, last: &str) -> Result<Vec<Commit>> {
    let most = format!("--max-count={MOST_COMMITS}");
    let mut commits = log(repository, &["--first-parent", &most, &format!("{first}..{last}")])?;
    if commits.is_empty() {
        commits.push(one(repository, last)?);
    }
    commits.push(one(repository, first)?);
    let too_long =
        format!("the range has more than the limit of {MOST_COMMITS} commits; narrow it");
    ensure!(commits.len() <= MOST_COMMITS, bad_input(too_long));
    commits.reverse();
    Ok(commits)
}

fn one(repository: &Repository, id: &str) -> Result<Commit> {
    log(repository, &["--max-count=1", id])?.pop().with_context(|| format!("cannot read {id}"))
}

/// Newest first. Unlike `git log`, this command heeds none of the user's settings.
fn log(repository: &Repository, args: &[&str]) -> Result<Vec<Commit>> {
    let git = repository.git().args(["rev-list", "--encoding=UTF-8", FORMAT]).args(args).arg("--");
    let text = git.run("list the commits")?;
    let commit = |line: &str| {
        let [id, parents, tree, date, author, subject] = Vec::from_iter(line.splitn(6, '\0'))[..]
        else {
            return None;
        };
        let plain = |text: &str| shortened(&text.replace(char::is_control, " "), 200);
        Some(Commit {
            id: id.into(),
            parent: parents.split_whitespace().next().map(Into::into),
            tree: tree.into(),
            author: plain(author),
            date: Timestamp::from_second(date.parse().ok()?).ok()?,
            subject: plain(subject),
        })
    };
    let lines = text.lines().filter(|line| line.contains('\0'));
    lines.map(|line| commit(line).with_context(|| format!("git listed {line:?}"))).collect()
}
