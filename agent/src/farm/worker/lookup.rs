//! Lists commits for a server's follows and bisections, since the server has no git.

use super::Worker;
use crate::os::fault;
use crate::run::Runner;
use crate::source::commits;
use crate::workspace::Observer;
use anyhow::Result;
use patchbench_history::Commit;
use patchbench_history::farm::{Listing, Lookup, LookupAnswer, LookupClaim};
use patchbench_model::{Progress, RunId};
use std::sync::Arc;

impl Worker {
    /// Answers one lookup, if there is one. The server asks again for what is lost, and the next
    /// claim reports its troubles.
    pub(super) fn look_up(&self, host: &str, declined: &mut Vec<RunId>) {
        let (name, labels) = (self.name.clone(), self.labels.clone());
        let claim = LookupClaim { name, host: host.into(), labels, declined: declined.clone() };
        let Ok(Some(lookup)) = self.api.call::<Option<Lookup>>("/lookups", &claim) else { return };
        let listing = match self.policy.admit_address(lookup.repository.as_deref()) {
            Err(reason) => {
                declined.push(lookup.id.clone());
                Listing::Declined(format!("{}: {reason}", self.name))
            }
            Ok(()) => match self.list(&lookup) {
                Ok(commits) => Listing::Commits(commits),
                Err(_) if self.shutdown.check().is_err() => return,
                Err(error) => Listing::Failed(fault::failure(&error).cause),
            },
        };
        let answer = LookupAnswer { ticket: lookup.ticket, listing };
        let _ = self.api.call::<()>(&format!("/lookups/{}", lookup.id), &answer);
    }

    fn list(&self, lookup: &Lookup) -> Result<Vec<Commit>> {
        let (cache, cancel) = (self.cache.clone(), self.shutdown.clone());
        let runner = Runner::new(cache, "/".into(), self.confinement, cancel, Arc::new(Silent))?;
        // A fetch must not disturb another agent's measuring.
        let _host = runner.builder().locks().host_for_building()?;
        let (sources, address) = (runner.sources(), lookup.repository.as_deref());
        match lookup.from.as_deref() {
            Some(from) if lookup.is_strict => commits::range(sources, address, from, &lookup.to),
            from => commits::since(sources, address, from, &lookup.to),
        }
    }
}

struct Silent;

impl Observer for Silent {
    fn progress(&self, _: Progress) {}

    fn log(&self, _: &str) {}
}
