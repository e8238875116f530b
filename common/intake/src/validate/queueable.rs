//! What a plan may name when it runs on someone else's host.

use crate::Error;
use patchbench_model::{Plan, Source};

/// Refuses a plan that names a path, which would be a path on the agent.
pub fn check_queueable(plan: &Plan) -> Result<(), Error> {
    let base = match &plan.source {
        Source::Dir { .. } => Some("dir"),
        Source::Install { .. } => Some("install"),
        Source::Git { address: Some(address), .. } if !is_on_another_host(address) => Some("git"),
        Source::Tarball { address, .. } if !is_web(address) => Some("tarball"),
        _ => None,
    };
    let installed = plan.variants.iter().find(|variant| variant.install.is_some());
    let key = (base.map(|key| format!("base.{key}")))
        .or(installed.map(|variant| format!("variants.{}.install", variant.name)));
    key.map_or(Ok(()), |key| {
        let message = format!(
            "a queued run cannot name a path on the agent, as {key} does; \
             use a release, or the URL of a repository or tarball"
        );
        Err(Error::new(message).at_key(key))
    })
}

pub fn is_web(address: &str) -> bool {
    address.starts_with("http://") || address.starts_with("https://")
}

/// Not `file://`, which git also takes for an address.
fn is_on_another_host(address: &str) -> bool {
    let is_url = is_web(address) || address.starts_with("git://") || address.starts_with("ssh://");
    // git's short form, user@host:path.
    let is_ssh = address.split_once(':').is_some_and(|(login, _)| {
        let plain = |c: char| c.is_ascii_alphanumeric() || "@.-_".contains(c);
        login.contains('@') && login.chars().all(plain) && !login.starts_with('-')
    });
    is_url || is_ssh
}
