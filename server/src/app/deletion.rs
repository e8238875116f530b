//! Deletes runs, one by one or by age. Each goes in one commit, so it is whole or gone.

use super::record::{Edit, Queued, Record};
use super::schedule::{pin_key, request_key};
use super::{App, Identity};
use crate::age::Age;
use crate::error::{Error, Result};
use crate::store::{Range, Table, Write};
use crate::tokens::Role;
use jiff::Timestamp;
use patchbench_model::RunId;

impl App {
    pub async fn delete(&self, id: &RunId, who: &Identity) -> Result<()> {
        who.require(Role::User)?;
        loop {
            let edit = self.edit(id).await?;
            let state = edit.record.state();
            if !state.has_ended() {
                return Err(Error::Conflict(format!(
                    "run {id} is {state}; cancel it, and delete it once it has ended"
                )));
            }
            if self.remove(edit).await? {
                tracing::info!(run = %id, token = who.name, "deleted a run");
                return Ok(());
            }
        }
    }

    /// The runs that ended, and were stored, longer ago than `age`. A dry run only lists them.
    pub(crate) async fn expire(
        &self,
        age: Age,
        dry_run: bool,
        who: &Identity,
    ) -> Result<Vec<RunId>> {
        who.require_admin()?;
        let awaited = self.awaited_runs().await?;
        let is_old = |record: &Record| {
            // A pushed run's end is by another machine's clock, which may be years ahead.
            let finished = record.finished.filter(|at| *at <= Timestamp::now());
            let latest = finished.unwrap_or(record.created).max(record.created);
            record.state().has_ended()
                && age.has_passed_since(latest)
                && !awaited.contains(&record.id)
        };
        let (mut range, mut expired) = (Range { limit: 500, ..Range::all() }, Vec::new());
        while let rows = self.store().list::<Record>(Table::Runs, range.clone()).await?
            && let Some((last, _)) = rows.last()
        {
            range.after = last.clone();
            for (_, Record { id, .. }) in rows.into_iter().filter(|(_, record)| is_old(record)) {
                while let Some(edit) = self.find(&id).await?.filter(|edit| is_old(&edit.record)) {
                    if dry_run || self.remove(edit).await? {
                        expired.push(id);
                        break;
                    }
                }
            }
        }
        if !dry_run && !expired.is_empty() {
            tracing::info!(runs = expired.len(), "deleted old runs");
        }
        Ok(expired)
    }

    /// False if the run or one of its siblings changed meanwhile.
    async fn remove(&self, edit: Edit) -> Result<bool> {
        let id = &edit.record.id;
        let shared = shared_keys(std::slice::from_ref(id));
        let mut writes = Vec::new();
        for table in [Table::Parts, Table::Logs] {
            let rows = self.store().sizes(table, Range::under(id.as_str())).await?;
            let own = rows.into_iter().filter(|(key, _)| !shared.contains(key));
            writes.extend(own.map(|(key, _)| Write::delete(table, key)));
        }
        if let Some(queued) = edit.record.queued() {
            writes.extend(self.leave_group(id, queued).await?);
        }
        writes.extend(edit.into_deletion());
        Ok(self.store().commit(writes).await?)
    }

    /// The last of a group takes the plan with it. Each tells the others, so the last knows that it is.
    async fn leave_group(&self, id: &RunId, queued: &Queued) -> Result<Vec<Write>> {
        let mut writes = Vec::new();
        for sibling in queued.remaining().filter(|it| *it != id) {
            let Some(mut edit) = self.find(sibling).await? else { continue };
            edit.record.queued_mut()?.deleted.push(id.clone());
            writes.extend(edit.into_writes());
        }
        if writes.is_empty() {
            writes.extend(shared_keys(&queued.group).map(|key| Write::delete(Table::Parts, key)));
        }
        Ok(writes)
    }
}

fn shared_keys(group: &[RunId]) -> [String; 2] {
    [request_key(&group[0]), pin_key(group)]
}
