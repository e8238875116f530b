//! `agent work`: takes a server's queued runs, one at a time. `patchbench_model::farm` has the protocol.

mod attempt;
mod lookup;
mod policy;
mod sender;
mod state;

use crate::farm::api::Api;
use crate::os::cancel::Cancel;
use crate::os::files;
use crate::os::launcher::Confinement;
use crate::workspace::cache::Cache;
use anyhow::Result;
use patchbench_model::RunId;
use patchbench_model::farm::{Assignment, Claim, Consequence, Release, WithFeatures};
use state::{AttemptId, Leftover, SavedState};
use std::time::Duration;

pub use policy::Policy;

const CLAIM_INTERVAL: Duration = Duration::from_secs(2);

pub struct Worker {
    pub api: Api,
    pub name: String,
    pub labels: Vec<String>,
    pub policy: Policy,
    pub cache: Cache,
    pub cache_limit: u64,
    pub confinement: Confinement,
    pub shutdown: Cancel,
    /// Prints a line for the agent's owner.
    pub say: fn(&str),
}

impl Worker {
    /// Returns when told to shut down, or fails when the server will not have this agent.
    pub fn work(&self) -> Result<()> {
        let saved = SavedState::open(&self.cache, self.api.address(), &self.name)?;
        let mut declined = Vec::new();
        while self.shutdown.check().is_ok() {
            match saved.leftover()? {
                Some(Leftover::Resumable(kept)) => attempt::work_on(self, &saved, *kept)?,
                Some(Leftover::Foreign(id)) => self.give_back_foreign(&saved, &id)?,
                None => {
                    self.cache.trim(self.cache_limit)?;
                    let Some(claimed) = self.claim(&saved.nonce()?, &mut declined)? else { break };
                    attempt::work_on(self, &saved, saved.accept(claimed)?)?;
                }
            }
        }
        Ok(())
    }

    fn give_back_foreign(&self, saved: &SavedState, id: &AttemptId) -> Result<()> {
        let reason =
            "its agent was replaced by another version, whose samples must not be mixed in";
        self.release(id, &Release::GiveBack(reason.into()));
        saved.journal_bytes().map(|journal| self.set_aside(id, &journal)).transpose()?;
        saved.clear()
    }

    fn release(&self, id: &AttemptId, release: &Release) {
        (self.say)(&format!("releasing run {}: {release:?}", id.run));
        // If this is lost, the lease runs out.
        let _ = self.api.call::<()>(&format!("{}/release", id.route()), release);
    }

    /// Samples that the server did not take still stay on this host.
    fn set_aside(&self, AttemptId { run, attempt }: &AttemptId, result: &[u8]) -> Result<()> {
        let path = self.cache.folder("results")?.join(format!("{run}-attempt-{attempt}.json"));
        files::replace(&path, result)?;
        (self.say)(&format!(
            "run {run} went on without this attempt, whose samples are in {}",
            path.display()
        ));
        Ok(())
    }

    /// Names what a run has to ask for to come here.
    fn waiting(&self) -> String {
        let labels = self.labels.iter().map(|label| format!(", label {label}"));
        let (address, labels) = (self.api.address(), String::from_iter(labels));
        format!("waiting for runs from {address}, as agent {}{labels}", self.name)
    }

    /// Asks until there is work, or the agent shuts down. It answers lookups meanwhile, but for the
    /// `declined`.
    fn claim(
        &self,
        nonce: &str,
        declined: &mut Vec<RunId>,
    ) -> Result<Option<WithFeatures<Assignment>>> {
        let host = crate::os::host::describe();
        let machine = std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
            .map_or(host.name.clone(), |id| id.trim().into());
        let claim = WithFeatures::new(Claim {
            name: self.name.clone(),
            labels: self.labels.clone(),
            host,
            machine,
            nonce: nonce.into(),
        });
        let mut said = String::new();
        loop {
            let (news, pause) = match self.api.call("/claims", &claim) {
                Ok(Some(assignment)) => return Ok(Some(assignment)),
                Ok(None) => {
                    self.look_up(&claim.message.host.name, declined);
                    (self.waiting(), CLAIM_INTERVAL)
                }
                Err(error) if error.consequence == Consequence::Retry => {
                    (format!("{error}; trying on"), error.retry_after.unwrap_or(CLAIM_INTERVAL))
                }
                Err(error) => return Err(error.into()),
            };
            if news != said {
                (self.say)(&news);
                said = news;
            }
            if self.shutdown.sleep(pause).is_err() {
                return Ok(None);
            }
        }
    }
}
