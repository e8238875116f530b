//! What keeps a store small over the years, without anyone asking.

use super::{App, Identity};
use crate::error::Result;
use crate::store::{self, Compacted};
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

impl App {
    /// It runs until it is dropped. A step that fails has logged why, and is tried again next time.
    pub(crate) async fn keep_up(self) {
        let age = self.0.config.expire_after;
        let pause =
            age.map_or(HOUR, |age| (age.duration() / 2).clamp(Duration::from_secs(1), HOUR));
        if !self.has_whole_index().await.unwrap_or(false) {
            let _ = self.complete_index().await;
        }
        loop {
            if let Some(age) = age {
                let _ = self.expire(age, false, &Identity::admin()).await;
            }
            let _ = self.compact_if_wasteful().await;
            tokio::time::sleep(pause).await;
            // Another server on the database may still be of an earlier release.
            let _ = self.complete_index().await;
            let _ = self.forget_the_unused().await;
        }
    }

    /// With the store's own error, since only whoever runs the server sees it.
    pub(crate) async fn compact(&self) -> store::Result<Compacted> {
        // Whatever keeps this from working keeps the compaction from it too, which then says why.
        let _ = self.forget_the_unused().await;
        self.store().compact().await
    }

    async fn compact_if_wasteful(&self) -> Result<()> {
        if self.store().is_wasteful().await? {
            let Compacted { before, after } = self.compact().await?;
            tracing::info!(before, after, "compacted the store");
        }
        Ok(())
    }

    async fn forget_the_unused(&self) -> Result<()> {
        self.forget_expired_sessions().await?;
        self.forget_unused_words().await
    }
}
