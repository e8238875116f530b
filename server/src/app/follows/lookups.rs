//! Has idle agents list the commits that follows and bisections wait for.

use super::tasks::{Kind, Task, Wait};
use super::{BISECTION, FOLLOW};
use crate::app::{App, Identity};
use crate::error::{Error, Result};
use crate::queue::brief;
use crate::tokens::Role;
use jiff::Timestamp;
use patchbench_history::farm::{
    Follow, Listing, Lookup, LookupAnswer, LookupClaim, QueuedBisection,
};
use patchbench_history::{Commit, MOST_COMMITS};
use patchbench_model::farm::agent_matches;
use patchbench_model::{RunId, limits};

impl App {
    pub(crate) async fn claim_lookup(
        &self,
        claim: &LookupClaim,
        who: &Identity,
    ) -> Result<Option<Lookup>> {
        who.require(Role::Agent)?;
        let (now, mut due) = (Timestamp::now(), Vec::new());
        for task in self.tasks().await? {
            let wanted = (&task.labels[..], task.target.as_deref());
            if let Wait::Lookup { due: since, .. } = task.waits_for
                && since <= now
                && agent_matches(wanted, [&claim.name, &claim.host], &claim.labels)
                && !claim.declined.contains(&task.id)
            {
                due.push((since, task));
            }
        }
        due.sort_by_key(|(since, _)| *since);
        for (_, task) in due {
            let lookup = self.lookup(&task).await?;
            // If no answer has come after a lease, another agent is asked.
            let due = now.saturating_add(self.0.config.lease.0).unwrap_or(Timestamp::MAX);
            let asked = task.wait_for(Wait::Lookup { due, ticket: Some(lookup.ticket) });
            if self.store().commit(vec![asked]).await? {
                return Ok(Some(lookup));
            }
        }
        Ok(None)
    }

    async fn lookup(&self, task: &Task) -> Result<Lookup> {
        let (repository, from, to) = match task.kind {
            Kind::Follow => {
                let follow: Follow = self.follows_row(FOLLOW, &task.id).await?;
                let branch = follow.branch.ok_or(Error::Internal)?;
                (branch.repository, branch.measured, branch.name)
            }
            Kind::Bisection => {
                let it: QueuedBisection = self.follows_row(BISECTION, &task.id).await?;
                (it.repository, Some(it.good), it.bad)
            }
        };
        let (id, is_strict) = (task.id.clone(), task.kind == Kind::Bisection);
        Ok(Lookup { id, ticket: rand::random(), repository, from, to, is_strict })
    }

    /// An answer that comes twice or too late changes nothing.
    pub(crate) async fn answer_lookup(
        &self,
        id: &RunId,
        answer: LookupAnswer,
        who: &Identity,
    ) -> Result<()> {
        who.require(Role::Agent)?;
        let is_asked = |task: &Task| matches!(task.waits_for, Wait::Lookup { ticket, .. } if ticket == Some(answer.ticket));
        let Some(task) = self.task(id).await?.filter(is_asked) else { return Ok(()) };
        let listing = match answer.listing {
            Listing::Commits(commits) => {
                check_commits(commits.iter(), MOST_COMMITS)?;
                Listing::Commits(commits)
            }
            Listing::Declined(reason) => Listing::Declined(brief(&reason)),
            Listing::Failed(reason) => Listing::Failed(brief(&reason)),
        };
        let writes = match task.kind {
            Kind::Follow => self.take_head(&task, listing).await?,
            Kind::Bisection => self.take_range(&task, listing).await?,
        };
        self.store().commit(writes).await?;
        Ok(())
    }
}

/// Their ids become refs in other agents' runs, and their subjects titles.
pub fn check_commits<'a>(
    mut commits: impl ExactSizeIterator<Item = &'a Commit>,
    most: usize,
) -> Result<()> {
    let is_line = |text: &String| {
        text.chars().count() <= limits::TITLE_CHARS && !text.contains(char::is_control)
    };
    let is_sound = |it: &Commit| {
        [&it.id, &it.tree].into_iter().chain(&it.parent).all(|id| Commit::is_id(id))
            && [&it.author, &it.subject].into_iter().all(is_line)
    };
    match (1..=most).contains(&commits.len()) && commits.all(is_sound) {
        true => Ok(()),
        false => Err(Error::Invalid(format!(
            "there must be 1 to {most} commits, each with whole ids, and one line as its author and its subject"
        ))),
    }
}
