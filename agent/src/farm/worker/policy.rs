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
        let mut pinned = Plan { source: source.clone(), ..plan.clone() };
        patchbench_intake::validate(&pinned).map_err(|error| error.to_string())?;
        // A repository on this host needs only its owner's word.
        if let Source::Git { address, .. } = &mut pinned.source {
            address.take_if(|address| self.allows(address));
        }
        patchbench_intake::check_queueable(&pinned).map_err(|error| error.to_string())?;
        match source {
            Source::Git { address, .. } => self.admit_address(address.as_deref()),
            Source::Tarball { address, .. } => self.admit_address(Some(address)),
            _ => Ok(()),
        }
    }

    /// No address is upstream's.
    pub fn admit_address(&self, address: Option<&str>) -> Result<(), String> {
        match address.filter(|address| !self.allows(address)) {
            Some(address) => Err(format!(
                "this agent does not fetch from {address}; its owner can allow that with --allow-source"
            )),
            None => Ok(()),
        }
    }

    fn allows(&self, address: &str) -> bool {
        self.allowed
            .iter()
            .filter(|allowed| !allowed.is_empty())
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
