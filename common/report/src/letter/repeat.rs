//! How a reader repeats a run on another machine, and the copy of the result that serves for it.

use super::{Attachment, without_paths};
use crate::options::Options;
use crate::words::listed;
use flate2::{Compression, write::GzEncoder};
use patchbench_model::{Failure, Outcome, Plan, RunResult, Source, Status};
use std::io::Write;

const FILE: &str = "result.json";

#[derive(Clone, Debug)]
pub(crate) struct Repeat {
    pub introduction: String,
    pub commands: Vec<String>,
}

/// Nothing, where there is no spec or no way for a reader to get it.
pub(super) fn instructions(result: &RunResult, options: &Options, attach: bool) -> Option<Repeat> {
    let (plan, known) = result.plan.as_ref().zip(result.provenance.as_ref())?;
    let (mut introduction, mut commands, from) = match &options.link {
        _ if attach => (
            "The attached result holds the patches, the scripts and every sample. ".to_owned(),
            vec![format!("gunzip {FILE}.gz")],
            FILE,
        ),
        Some(link) => (String::new(), Vec::new(), link.as_str()),
        None => return None,
    };
    let mut run = "agent run again".to_owned();
    let build = &known.builds[0];
    if is_local(&known.pin.source) {
        let is_release = build.version.chars().all(|it| it.is_ascii_digit() || it == '.');
        let (base, what) = match &build.commit {
            Some(commit) => (format!("#{commit}"), "fetches that commit from upstream"),
            None if is_release => (build.version.clone(), "builds the release of that version"),
            None => ("master".into(), "builds today's master"),
        };
        introduction += &format!("My base was a local copy, so the last command {what}. ");
        run += &format!(" --base {}", quoted(&base));
    }
    let own = unavailable(plan, &known.pin.source);
    if !own.is_empty() {
        introduction +=
            &format!("I had {} only locally; name your own in again/bench.toml. ", listed(own, 6));
    }
    if let Some(reference) = options.reference.as_ref().or(plan.measure.reference.as_ref()) {
        run += &format!(" --reference {}", quoted(reference));
    }
    introduction += &format!("To repeat the run with patchbench {}:", known.patchbench_version);
    commands.extend([format!("agent init again --from {}", quoted(from)), run]);
    Some(Repeat { introduction, commands })
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|it| it.is_ascii_alphanumeric() || "._-:/".contains(it));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn is_remote(address: &str) -> bool {
    address.split_once(':').is_some_and(|(scheme, _)| !scheme.contains('/') && scheme != "file")
}

fn is_local(source: &Source) -> bool {
    match source {
        Source::Release { .. } | Source::Git { address: None, .. } => false,
        Source::Git { address: Some(address), .. } | Source::Tarball { address, .. } => {
            !is_remote(address)
        }
        Source::Dir { .. } | Source::Install { .. } => true,
    }
}

/// The variants whose code the result does not hold and a reader cannot fetch.
fn unavailable<'a>(plan: &'a Plan, source: &Source) -> Vec<&'a String> {
    let variants = plan.variants[1..].iter();
    // A whole commit id is fetched from where the base's is.
    let is_commit =
        |name: &String| name.len() >= 40 && name.bytes().all(|it| it.is_ascii_hexdigit());
    let is_own_ref = |name: &String| is_local(source) && !is_commit(name);
    let own = variants.filter(|it| it.install.is_some() || it.git_ref.iter().any(is_own_ref));
    own.map(|variant| &variant.name).collect()
}

/// The result without the host's name, the sender's folders and the passwords in addresses.
pub(super) fn attachment(result: &RunResult) -> Attachment {
    let mut result = RunResult { spec: None, ..result.clone() };
    if let Some(plan) = &mut result.plan {
        clear_source(&mut plan.source);
        plan.variants.iter_mut().flat_map(|it| &mut it.install).for_each(clear_address);
    }
    if let Some(known) = &mut result.provenance {
        clear_source(&mut known.pin.source);
        known.command.clear();
        known.host.name.clear();
    }
    let clear = |text: &mut String| *text = without_paths(text);
    let clear_failure = |Failure { cause, log }: &mut Failure| [cause, log].map(clear);
    for trial in &mut result.trials {
        if let Outcome::Failed(failure) = &mut trial.outcome {
            clear_failure(failure);
        }
    }
    if let Status::Failed(failure) = &mut result.status {
        clear_failure(failure);
    }
    result.findings.iter_mut().map(|it| &mut it.detail).for_each(clear);
    result.checks.iter_mut().map(|it| &mut it.log).for_each(clear);

    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let content = encoder.write_all(&result.to_json()).and_then(|()| encoder.finish());
    let content = content.expect("writing to memory cannot fail");
    Attachment { name: format!("{FILE}.gz"), content_type: "application/gzip", content }
}

fn clear_source(source: &mut Source) {
    match source {
        Source::Release { .. } | Source::Git { address: None, .. } => {}
        Source::Git { address: Some(address), .. }
        | Source::Tarball { address, .. }
        | Source::Dir { path: address }
        | Source::Install { path: address } => clear_address(address),
    }
}

fn clear_address(address: &mut String) {
    if !is_remote(address) {
        *address = address.trim_end_matches('/').rsplit('/').next().unwrap_or_default().into();
    } else if let Some((scheme @ ("http" | "https"), rest)) = address.split_once("://") {
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        *address = format!("{scheme}://{}{path}", host.rsplit('@').next().unwrap_or(host));
    }
}
