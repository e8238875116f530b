//! Where the base comes from, and what it is called.

use crate::Error;
use patchbench_model::{Source, Spec, limits};

pub fn source(spec: &Spec) -> Result<Source, Error> {
    let base = &spec.base;
    let trimmed = |text: &String| text.trim().to_owned();
    let git_ref = base.git_ref.as_ref().map(trimmed);
    let has_git = base.git.is_some() || git_ref.is_some();
    let git = Source::Git { address: base.git.as_ref().map(trimmed), git_ref };
    let release = base.release.as_ref().map(|version| match version.to_string().trim() {
        "master" => Source::Git { address: None, git_ref: Some("master".to_owned()) },
        version => Source::Release { version: version.to_owned() },
    });
    let sha256 = base.sha256.as_ref().map(|sum| sum.trim().to_lowercase());
    let sources = [
        ("release", release),
        (if base.git.is_some() { "git" } else { "ref" }, has_git.then_some(git.clone())),
        ("tarball", base.tarball.clone().map(|address| Source::Tarball { address, sha256 })),
        ("dir", base.dir.clone().map(|path| Source::Dir { path })),
        ("install", base.install.clone().map(|path| Source::Install { path })),
    ];
    if base.sha256.is_some() && base.tarball.is_none() {
        return Err(Error::new("`sha256` needs a `tarball`").at_key("base.sha256"));
    }
    let mut given = sources.into_iter().filter_map(|(key, source)| Some((key, source?)));
    match (given.next(), given.next()) {
        (Some((_, source)), None) => Ok(source),
        (Some((first, _)), Some((second, _))) => {
            let message = format!("the base has both `{first}` and `{second}`; keep exactly one");
            Err(Error::new(message).at_key(format!("base.{second}")))
        }
        _ if spec.variants.values().any(|variant| variant.git_ref.is_some()) => Ok(git),
        _ => Err(Error::new(
            "there is no base; under [base], give release = \"18\", or one of `git`, `ref`, \
             `tarball`, `dir` and `install`",
        )
        .at_key("base")),
    }
}

/// None where the base is to be named after its version.
pub fn base_name(spec: &Spec, source: &Source) -> Option<String> {
    spec.base.name.clone().or_else(|| name_of_ref(source))
}

pub fn name_of_ref(source: &Source) -> Option<String> {
    let Source::Git { git_ref: Some(git_ref), .. } = source else { return None };
    let is_commit = git_ref.len() >= 40 && git_ref.chars().all(|c| c.is_ascii_hexdigit());
    let length = if is_commit { 12 } else { limits::NAME_CHARS };
    Some(git_ref.replace('/', "-").chars().take(length).collect())
}
