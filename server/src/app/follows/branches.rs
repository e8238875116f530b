//! A follow's moves: from a branch's new head to a run, and from that run to a point.

use super::tasks::{Setup, Task, Wait};
use super::{COMMITS, FOLLOW, POINT, SETUP, STEP, delete, numbered, put};
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::{Table, Write};
use jiff::Timestamp;
use patchbench_history::farm::{Branch, Follow, Listing};
use patchbench_history::{Change, Commit, Comparison, Effort, Order, Point};
use patchbench_model::Percent;
use patchbench_model::farm::RunView;
use std::time::Duration;

/// One commit often changes many workloads, and each bisection would find it again.
const MOST_BISECTIONS: usize = 3;
/// After so many failed heads in a row, the earlier commit may be the one that no longer builds.
const MOST_FAILURES: u32 = 10;
/// A failed look at the branch is repeated this soon, if the interval is longer.
const RETRY: Duration = Duration::from_secs(300);

fn branch_of(follow: &mut Follow) -> Result<&mut Branch> {
    follow.branch.as_mut().ok_or(Error::Internal)
}

impl App {
    pub(super) async fn take_head(&self, task: &Task, listing: Listing) -> Result<Vec<Write>> {
        let mut follow: Follow = self.follows_row(FOLLOW, &task.id).await?;
        let (owner, number) = (follow.owner.clone(), follow.points);
        let (branch, mut writes) = (branch_of(&mut follow)?, Vec::new());
        match listing {
            Listing::Declined(reason) => {
                branch.problem = Some(reason);
                writes.push(task.wait_for(Wait::lookup_after(Duration::ZERO)));
            }
            Listing::Failed(reason) => {
                branch.problem = Some(reason);
                writes.push(task.wait_for(Wait::lookup_after(branch.every.0.min(RETRY))));
            }
            Listing::Commits(commits) => {
                (branch.checked, branch.problem) = (Some(Timestamp::now()), None);
                let (from, to) = (commits[0].clone(), commits[commits.len() - 1].clone());
                if [&branch.head, &branch.measured].iter().any(|it| it.as_ref() == Some(&to.id)) {
                    writes.push(task.wait_for(Wait::lookup_after(branch.every.0)));
                } else {
                    branch.head = Some(to.id.clone());
                    let is_first = from.id == to.id;
                    let effort = if is_first {
                        Effort::Rounds(Order::FIRST_ROUNDS)
                    } else {
                        Effort::AsPlanned
                    };
                    let order =
                        Order { purpose: "Follow".into(), from, to, cell: None, effort, number };
                    let run =
                        self.queue_order(task, &order, (&task.id, &owner), &mut writes).await?;
                    branch.run = Some(run);
                    writes.push(put(COMMITS, &task.id, &commits));
                }
            }
        }
        writes.push(put(FOLLOW, &task.id, &follow));
        Ok(writes)
    }

    pub(super) async fn add_point(
        &self,
        task: &Task,
        run: Option<RunView>,
        comparison: Comparison,
    ) -> Result<Vec<Write>> {
        let id = &task.id;
        let mut follow: Follow = self.follows_row(FOLLOW, id).await?;
        let commits: Vec<Commit> = self.follows_row(COMMITS, id).await?;
        let Setup { plan, queue } = self.follows_row(SETUP, id).await?;
        let (from, to) = (&commits[0], &commits[commits.len() - 1]);

        let (mut writes, agent) = (vec![delete(COMMITS, id)], run.and_then(|run| run.agent));
        for step in steps(&comparison, plan.measure.margin) {
            let (bisection, more) =
                self.bisect_step(&follow, &queue, agent.clone(), &commits, step).await?;
            let place = format!("{}/{bisection}", numbered(STEP, id, follow.points));
            writes.extend(more.into_iter().chain([Write::put(Table::Follows, place, &bisection)]));
        }

        let branch = branch_of(&mut follow)?;
        branch.run = None;
        branch.failures += 1;
        if !comparison.changes.is_empty() {
            (branch.measured, branch.failures) = (Some(to.id.clone()), 0);
        } else if branch.failures >= MOST_FAILURES {
            branch.measured = None;
        }
        // The interval counts from the last look, so that a long run does not stretch it.
        let since = branch.checked.map(|at| Timestamp::now().duration_since(at).unsigned_abs());
        let pause = branch.every.0.saturating_sub(since.unwrap_or_default());
        writes.push(task.wait_for(Wait::lookup_after(pause)));
        let point = Point::new(to.clone(), from.id.clone(), comparison);
        writes.push(Write::put(Table::Follows, numbered(POINT, id, follow.points), &point));
        follow.points += 1;
        writes.push(put(FOLLOW, id, &follow));
        Ok(writes)
    }
}

/// The clearest, with at most one in each direction for a workload's metric.
fn steps(comparison: &Comparison, margin: Percent) -> Vec<&Change> {
    let kind =
        |it: &Change| (it.series.cell.workload.clone(), it.series.metric.clone(), it.ratio > 1.0);
    let mut kinds = std::collections::BTreeSet::new();
    let steps = comparison.differences().into_iter().filter(|change| change.is_step(margin));
    steps.filter(|step| kinds.insert(kind(step))).take(MOST_BISECTIONS).collect()
}
