//! What lists and pages show. Each reads a bounded range of keys, however long the history is.

use super::{BISECTION, FOLLOW, POINT, STEP, key, numbered};
use crate::app::App;
use crate::error::Result;
use crate::store::{Range, Table};
use patchbench_history::farm::{Follow, FollowDetails, FollowPage, QueuedBisection};
use patchbench_model::RunId;
use serde::de::DeserializeOwned;

const POINTS_SHOWN: usize = 100;
const ITEMS_SHOWN: usize = 50;

impl App {
    /// The last `limit` rows of a folder that come before the key `before`, the last first.
    async fn latest<T: DeserializeOwned>(
        &self,
        folder: &str,
        before: Option<String>,
        limit: usize,
    ) -> Result<Vec<T>> {
        let all = Range::under(folder);
        let range = Range { before: before.unwrap_or(all.before), descending: true, limit, ..all };
        Ok(self.store().list(Table::Follows, range).await?.into_iter().map(|row| row.1).collect())
    }

    pub async fn follows(&self, cursor: Option<&RunId>) -> Result<FollowPage> {
        let before = cursor.map(|id| key(FOLLOW, id));
        let mut follows: Vec<Follow> = self.latest(FOLLOW, before, ITEMS_SHOWN + 1).await?;
        let next = (follows.len() > ITEMS_SHOWN).then(|| follows[ITEMS_SHOWN - 1].id.clone());
        follows.truncate(ITEMS_SHOWN);
        Ok(FollowPage { follows, next })
    }

    /// With the points that come before the number `before`.
    pub async fn follow(&self, id: &RunId, before: Option<u64>) -> Result<FollowDetails> {
        let follow: Follow = self.follows_row(FOLLOW, id).await?;
        let end = before.unwrap_or(u64::MAX).min(follow.points);
        let before = |folder| Some(numbered(folder, id, end));
        let mut shown = self.latest(&key(POINT, id), before(POINT), POINTS_SHOWN).await?;
        shown.reverse();
        let mut bisections = Vec::new();
        for bisection in self.latest::<RunId>(&key(STEP, id), before(STEP), ITEMS_SHOWN).await? {
            bisections.push(self.bisection(&bisection).await?);
        }
        Ok(FollowDetails { follow, first: end - shown.len() as u64, shown, bisections })
    }

    pub async fn bisection(&self, id: &RunId) -> Result<QueuedBisection> {
        self.follows_row(BISECTION, id).await
    }

    /// The newest, first.
    pub async fn bisections(&self) -> Result<Vec<QueuedBisection>> {
        self.latest(BISECTION, None, ITEMS_SHOWN).await
    }
}
