//! Starts and ends follows and bisections, and stores histories.

use super::bisections::{ended, new_bisection};
use super::lookups::check_commits;
use super::tasks::{Kind, Setup, Task, Wait};
use super::{BISECTION, COMMITS, FOLLOW, POINT, SETUP, delete, key, numbered, put};
use crate::app::{App, Identity, compute};
use crate::error::{Error, Result};
use crate::queue::Input;
use crate::store::{Table, Write};
use crate::tokens::Role;
use jiff::Timestamp;
use patchbench_history::MOST_POINTS;
use patchbench_history::farm::{
    Branch, Follow, NewBisection, NewFollow, NewHistory, QueuedBisection,
};
use patchbench_intake as intake;
use patchbench_model::spec::QueueSpec;
use patchbench_model::words::shortened;
use patchbench_model::{Plan, RunId, Source, limits};

/// Follows and bisections that have not ended. Every idle agent's request reads them all.
const MOST_TASKS: usize = 200;
/// A follow's runs go after those that people wait for.
const LOWER_PRIORITY: i32 = 10;

impl App {
    pub async fn start_follow(&self, new: NewFollow, who: &Identity) -> Result<Follow> {
        let NewFollow { plan, mut queue, every, title } = new;
        if !(1..=limits::SPAN_SECONDS).contains(&every.0.as_secs()) {
            let most = limits::SPAN_SECONDS / 3600;
            return Err(Error::Invalid(format!("the interval must be from 1s to {most}h")));
        }
        if plan.measure.hunt {
            let why = "a hunt would choose other cells at each commit; name the workloads";
            return Err(Error::Invalid(why.into()));
        }
        queue.priority = queue.priority.saturating_sub(LOWER_PRIORITY);
        let (setup, repository, name) = self.admit_setup(plan, queue, None, who).await?;
        let workloads = Vec::from_iter(setup.plan.workloads.iter().map(|it| it.name.as_str()));
        let title =
            title.unwrap_or_else(|| shortened(&format!("{name} on {}", workloads.join(", ")), 100));
        let branch = Branch {
            repository,
            name,
            every,
            checked: None,
            head: None,
            measured: None,
            failures: 0,
            run: None,
            problem: None,
        };
        let id = RunId::new(Timestamp::now(), rand::random());
        let follow = Follow { branch: Some(branch), ..new_follow(id, title, who)? };
        self.start_task(&follow.id, Kind::Follow, &setup, put(FOLLOW, &follow.id, &follow)).await?;
        Ok(follow)
    }

    pub async fn start_bisection(
        &self,
        new: NewBisection,
        who: &Identity,
    ) -> Result<QueuedBisection> {
        let NewBisection { plan, queue, good } = new;
        let (setup, repository, bad) =
            self.admit_setup(plan, queue, Some(good.clone()), who).await?;
        let bisection = new_bisection(&who.name, repository, [&good, &bad]);
        let row = put(BISECTION, &bisection.id, &bisection);
        self.start_task(&bisection.id, Kind::Bisection, &setup, row).await?;
        Ok(bisection)
    }

    /// Also gives the plan's repository and ref. The repository may be a path, since an agent reads
    /// one only if its owner allows that very path.
    async fn admit_setup(
        &self,
        plan: Plan,
        queue: QueueSpec,
        other_ref: Option<String>,
        who: &Identity,
    ) -> Result<(Setup, Option<String>, String)> {
        who.require(Role::User)?;
        if self.tasks().await?.len() >= MOST_TASKS {
            return Err(Error::Conflict(format!(
                "the limit of {MOST_TASKS} follows and bisections at a time is reached; end one"
            )));
        }
        compute(move || {
            let Source::Git { address, git_ref: Some(git_ref) } = plan.source.clone() else {
                return Err(Error::Invalid("the base must be a ref of a git repository".into()));
            };
            intake::validate(&plan)?;
            let elsewhere =
                Plan { source: Source::Git { address: None, git_ref: other_ref }, ..plan.clone() };
            intake::validate(&elsewhere)?;
            intake::check_queueable(&elsewhere)?;
            intake::validate_queue(&queue)?;
            if queue.hosts.len() > 1 {
                return Err(Error::Invalid("name one host at most, and start one for each".into()));
            }
            Ok((Setup { plan, queue }, address, git_ref))
        })
        .await
    }

    async fn start_task(&self, id: &RunId, kind: Kind, setup: &Setup, row: Write) -> Result<()> {
        let task = Task::new(id.clone(), kind, &setup.queue);
        let writes = vec![put(SETUP, id, setup), row, task.wait_for(task.waits_for.clone())];
        match self.store().commit(writes).await? {
            true => Ok(()),
            false => Err(Error::Conflict("two requests drew the same id; send it again".into())),
        }
    }

    /// Its points stay, and the bisections that it has started go on. Safe to repeat.
    pub async fn end_follow(&self, id: &RunId, who: &Identity) -> Result<Follow> {
        who.require(Role::User)?;
        loop {
            let task = self.task(id).await?;
            let mut follow: Follow = self.follows_row(FOLLOW, id).await?;
            let Some((task, branch)) = task.zip(follow.branch.as_mut()) else { return Ok(follow) };
            (branch.run, follow.ended) = (None, Some(Timestamp::now()));
            let writes = vec![task.end(), put(FOLLOW, id, &follow), delete(COMMITS, id)];
            self.end_task(&task, writes, who).await?;
        }
    }

    /// Safe to repeat.
    pub async fn end_bisection(&self, id: &RunId, who: &Identity) -> Result<QueuedBisection> {
        who.require(Role::User)?;
        loop {
            let task = self.task(id).await?;
            let bisection = self.follows_row(BISECTION, id).await?;
            let Some(task) = task else { return Ok(bisection) };
            let writes = ended(&task, bisection, Some(format!("it was ended by {}", who.name)));
            self.end_task(&task, writes, who).await?;
        }
    }

    /// Does nothing if the task has moved on since it was read.
    async fn end_task(&self, task: &Task, writes: Vec<Write>, who: &Identity) -> Result<()> {
        match (self.store().commit(writes).await?, &task.waits_for) {
            (true, Wait::Run(run)) => {
                match self.apply(run, Input::Cancel { by: who.name.clone() }).await {
                    Err(Error::NotFound(_)) => Ok(()),
                    cancelled => cancelled,
                }
            }
            _ => Ok(()),
        }
    }

    /// Safe to repeat.
    pub async fn store_history(&self, history: NewHistory, who: &Identity) -> Result<Follow> {
        let NewHistory { id, title, points } = history;
        check_commits(points.iter().map(|point| &point.commit), MOST_POINTS)?;
        let follow = new_follow(id.clone(), title, who)?;
        let follow = Follow { ended: Some(follow.created), points: points.len() as u64, ..follow };
        let rows = (0..)
            .zip(&points)
            .map(|(n, it)| Write::put(Table::Follows, numbered(POINT, &id, n), it));
        let writes = rows.chain([Write::insert(Table::Follows, key(FOLLOW, &id), &follow)]);
        if self.store().commit(writes.collect()).await? {
            return Ok(follow);
        }
        let known = self.follow(&id, None).await?;
        match known.follow.points == follow.points && points.ends_with(&known.shown) {
            true => Ok(known.follow),
            false => Err(Error::Conflict(format!("another history has the id {id}"))),
        }
    }
}

fn new_follow(id: RunId, title: String, who: &Identity) -> Result<Follow> {
    let most = limits::TITLE_CHARS;
    if !(1..=most).contains(&title.trim().chars().count()) || title.contains(char::is_control) {
        return Err(Error::Invalid(format!("a title has 1 to {most} characters, on one line")));
    }
    let (title, owner, created) = (title.trim().into(), who.name.clone(), Timestamp::now());
    Ok(Follow { id, title, owner, created, ended: None, points: 0, branch: None })
}
