//! What the agent's owner lets a queued run fetch. The server checks too, but the agent does not rely on it.

use crate::source;
use patchbench_model::{Plan, Source};

pub struct Policy {
    allowed: Vec<String>,
}

impl Policy {
    /// PostgreSQL's releases and upstream repository, and all at or below these addresses.
    pub fn new(further: &[String]) -> Self {
        Self {
            allowed: [source::mirror(), source::upstream()]
                .into_iter()
                .chain(further.iter().cloned())
                .collect(),
        }
    }

    /// The error is the reason to decline.
    pub fn admit(&self, plan: &Plan, source: &Source) -> Result<(), String> {
        patchbench_intake::validate(plan).map_err(|error| error.to_string())?;
        let names_path = || {
            Err("a queued run cannot name a path on the agent; use a release, a git URL or a tarball's URL".into())
        };
        match source {
            _ if plan.variants.iter().any(|variant| variant.install.is_some()) => names_path(),
            Source::Dir { .. } | Source::Install { .. } => names_path(),
            Source::Release { .. } | Source::Git { address: None, .. } => Ok(()),
            Source::Git { address: Some(address), .. } if !source::is_remote(address) => {
                names_path()
            }
            Source::Tarball { address, .. } if !source::is_web(address) => names_path(),
            Source::Git { address: Some(address), .. } | Source::Tarball { address, .. }
                if self.allows(address) =>
            {
                Ok(())
            }
            Source::Git { address: Some(address), .. } | Source::Tarball { address, .. } => {
                Err(format!(
                    "this agent does not fetch from {address}; its owner can allow that with --allow-source"
                ))
            }
        }
    }

    fn allows(&self, address: &str) -> bool {
        self.allowed
            .iter()
            .filter_map(|allowed| address.strip_prefix(allowed.trim_end_matches('/')))
            .any(|rest| {
                let stays_below = !rest.contains("..") && !rest.contains(['%', '\\', '?', '#']);
                rest.is_empty() || (rest.starts_with('/') && stays_below)
            })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_allowed_address_covers_only_what_is_below_it() {
        let policy = super::Policy {
            allowed: vec!["https://example.org/team/".into(), "https://example.com".into()],
        };
        for below in
            ["https://example.org/team", "https://example.org/team/pg.git", "https://example.com/x"]
        {
            assert!(policy.allows(below), "{below}");
        }
        for beside in [
            "https://example.org/teams",
            "https://example.org/team/../x",
            "https://example.org/team/%2e%2e/x",
            "https://example.com.example.net/",
            "https://example.com@example.net/",
        ] {
            assert!(!policy.allows(beside), "{beside}");
        }
    }
}
