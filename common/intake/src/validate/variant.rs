//! Checks of the base's source and of one variant.

use super::{at_most, ensure, words};
use crate::{Error, path};
use patchbench_model::{Source, Variant, limits};

pub fn source(source: &Source) -> Result<(), Error> {
    match source {
        Source::Release { version } => release("base.release", version),
        Source::Git { address, git_ref } => {
            if let Some(address) = address {
                words::operand("base.git", address)?;
                // Git hands such an address to a helper program, and `ext::` to a shell.
                let helper =
                    address.split_once("::").filter(|(name, _)| !name.contains(['/', '[']));
                ensure(helper.is_none(), "base.git", || "`git` must be a plain URL or a path")?;
            }
            git_ref.iter().try_for_each(|name| reference("base.ref", name))
        }
        Source::Tarball { address, sha256 } => {
            words::operand("base.tarball", address)?;
            let is_sum =
                |sum: &String| sum.len() == 64 && sum.bytes().all(|b| b.is_ascii_hexdigit());
            ensure(sha256.iter().all(is_sum), "base.sha256", || "`sha256` must be 64 hex digits")
        }
        Source::Dir { path } => words::operand("base.dir", path),
        Source::Install { path } => words::operand("base.install", path),
    }
}

fn release(key: &str, version: &str) -> Result<(), Error> {
    words::line(key, version, limits::NAME_CHARS)?;
    let numbers = version.replacen("beta", ".", 1).replacen("rc", ".", 1);
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    ensure(numbers.split('.').all(is_number), key, || {
        format!("`{version}` is not a release; write it like 18, 18.1 or 19beta1")
    })
}

fn reference(key: &str, name: &str) -> Result<(), Error> {
    words::operand(key, name)?;
    let is_odd = name.contains([' ', ':', '\\', '*', '?', '[']) || name.starts_with('+');
    ensure(!is_odd && !name.contains(".."), key, || {
        format!("`{name}` is not a branch, tag or commit")
    })
}

pub fn variant(variant: &Variant, base: &Source, key: &str) -> Result<(), Error> {
    source(base)?;
    own_keys(variant, base).map_err(|error| error.under(key))
}

fn own_keys(variant: &Variant, base: &Source) -> Result<(), Error> {
    words::name("name", &variant.name)?;
    at_most(variant.patches.len(), limits::PATCHES, "patches", "patches")?;
    for patch in &variant.patches {
        ensure(path::is_name(&patch.name), "patches", || "a patch's name must be a file's name")?;
        patch.subject.iter().try_for_each(|s| words::line("patches", s, limits::TITLE_CHARS))?;
    }
    if let Some(name) = &variant.git_ref {
        reference("ref", name)?;
        ensure(
            matches!(base, Source::Git { .. }),
            "ref",
            || "a variant's `ref` needs a git base; give [base] git = \"URL or path\"",
        )?;
    }
    variant.release.iter().try_for_each(|version| release("release", version))?;
    variant.dir.iter().try_for_each(|path| words::operand("dir", path))?;
    let sources = [("ref", &variant.git_ref), ("release", &variant.release), ("dir", &variant.dir)];
    let mut given = sources.iter().filter(|(_, value)| value.is_some());
    if let (Some((first, _)), Some((second, _))) = (given.next(), given.next()) {
        let message = format!("the variant has both `{first}` and `{second}`; keep one");
        return Err(Error::new(message).at_key(*second));
    }
    variant.install.iter().try_for_each(|path| words::operand("install", path))?;
    if variant.install.is_some() || matches!(base, Source::Install { .. }) {
        let built = [
            ("patches", !variant.patches.is_empty()),
            ("configure", !variant.configure.is_empty()),
            ("cflags", variant.cflags.is_some()),
        ];
        for (key, is_set) in built.into_iter().chain(sources.map(|(key, it)| (key, it.is_some()))) {
            ensure(!is_set, key, || {
                format!(
                    "a prebuilt `install` takes no `{key}`; build from a source, such as a release"
                )
            })?;
        }
    }
    at_most(variant.configure.len(), limits::LIST_ITEMS, "configure", "flags")?;
    for flag in &variant.configure {
        words::text("configure", flag)?;
        let assigns = flag.starts_with(|c: char| c.is_ascii_alphabetic()) && flag.contains('=');
        ensure(flag.starts_with('-') || assigns, "configure", || {
            format!(
                "`{flag}` is not a flag; write it like --with-llvm or CC=clang, with plain hyphens"
            )
        })?;
    }
    if let Some(cflags) = &variant.cflags {
        words::text("cflags", cflags)?;
        ensure(!cflags.contains(['–', '—', '−']), "cflags", || "write flags with plain hyphens")?;
    }
    words::settings(&variant.settings)?;
    super::variables::plain(&variant.variables)?;
    at_most(variant.env.len(), limits::LIST_ITEMS, "env", "variables")?;
    variant.env.iter().try_for_each(|(name, value)| {
        let key = format!("env.{name}");
        words::identifier(&key, name, "").and_then(|()| words::text(&key, value))
    })
}
