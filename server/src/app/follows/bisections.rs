//! A bisection's moves: each of its search's orders becomes a queued run.

use super::tasks::{Kind, Task, Wait};
use super::{BISECTION, SEARCH, delete, put};
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::Write;
use jiff::Timestamp;
use patchbench_history::farm::{Follow, Listing, QueuedBisection};
use patchbench_history::{Bisection, Change, Commit, Comparison, Search};
use patchbench_model::RunId;
use patchbench_model::farm::{RunState, RunView};
use patchbench_model::spec::QueueSpec;
use std::time::Duration;

pub fn new_bisection(owner: &str, repository: Option<String>, ends: [&str; 2]) -> QueuedBisection {
    let (created, [good, bad]) = (Timestamp::now(), ends.map(str::to_owned));
    QueuedBisection {
        id: RunId::new(created, rand::random()),
        owner: owner.into(),
        created,
        ended: None,
        repository,
        good,
        bad,
        follow: None,
        suspected: None,
        runs: Vec::new(),
        outcome: None,
        problem: None,
    }
}

pub fn ended(task: &Task, mut bisection: QueuedBisection, problem: Option<String>) -> Vec<Write> {
    (bisection.ended, bisection.problem) = (Some(Timestamp::now()), problem);
    vec![task.end(), put(BISECTION, &task.id, &bisection), delete(SEARCH, &task.id)]
}

impl App {
    /// Its first run measures the step again, which is what confirms it.
    pub(super) async fn bisect_step(
        &self,
        follow: &Follow,
        queue: &QueueSpec,
        agent: Option<String>,
        commits: &[Commit],
        step: &Change,
    ) -> Result<(RunId, Vec<Write>)> {
        let repository = follow.branch.as_ref().and_then(|branch| branch.repository.clone());
        let ends = [&*commits[0].id, &commits[commits.len() - 1].id];
        let mut bisection = new_bisection(&follow.owner, repository, ends);
        (bisection.follow, bisection.suspected) = (Some(follow.id.clone()), Some(step.clone()));
        let mut task = Task::new(bisection.id.clone(), Kind::Bisection, queue);
        task.target = agent.or(task.target);
        let search = Bisection::new(commits.into(), Some(step.series.clone()));
        let writes = self.go_on(&task, bisection, search).await?;
        Ok((task.id, writes))
    }

    pub(super) async fn take_range(&self, task: &Task, listing: Listing) -> Result<Vec<Write>> {
        let mut bisection: QueuedBisection = self.follows_row(BISECTION, &task.id).await?;
        match listing {
            Listing::Commits(commits) if commits.len() < 2 => {
                Err(Error::Invalid("a range has two commits or more".into()))
            }
            Listing::Commits(commits) => {
                self.go_on(task, bisection, Bisection::new(commits, None)).await
            }
            Listing::Failed(reason) => Ok(ended(task, bisection, Some(reason))),
            Listing::Declined(reason) => {
                bisection.problem = Some(reason);
                let again = task.wait_for(Wait::lookup_after(Duration::ZERO));
                Ok(vec![again, put(BISECTION, &task.id, &bisection)])
            }
        }
    }

    pub(super) async fn add_comparison(
        &self,
        task: &Task,
        run: Option<RunView>,
        comparison: Comparison,
    ) -> Result<Vec<Write>> {
        let bisection: QueuedBisection = self.follows_row(BISECTION, &task.id).await?;
        let Some(run) = run.filter(|run| run.state != RunState::Cancelled) else {
            return Ok(ended(task, bisection, Some("its run was cancelled or deleted".into())));
        };
        let mut search: Bisection = self.follows_row(SEARCH, &task.id).await?;
        search.record(comparison);
        // An effect's size depends on the hardware, and the nearest builds are in that agent's cache.
        let task = Task { target: task.target.clone().or(run.agent), ..task.clone() };
        self.go_on(&task, bisection, search).await
    }

    async fn go_on(
        &self,
        task: &Task,
        mut bisection: QueuedBisection,
        search: Bisection,
    ) -> Result<Vec<Write>> {
        let Some(order) = search.next() else {
            bisection.outcome = search.outcome();
            return Ok(ended(task, bisection, None));
        };
        let mut writes = vec![put(SEARCH, &task.id, &search)];
        let origin = (bisection.follow.as_ref().unwrap_or(&task.id), bisection.owner.as_str());
        let run = self.queue_order(task, &order, origin, &mut writes).await?;
        bisection.runs.push(run);
        bisection.problem = None;
        writes.push(put(BISECTION, &task.id, &bisection));
        Ok(writes)
    }
}
