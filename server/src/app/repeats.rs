//! Makes one run of a button that was pressed twice.

use super::{App, Identity};
use crate::error::Result;
use patchbench_model::RunId;
use patchbench_model::farm::Scheduled;
use std::collections::HashMap;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

const MEMORY: Duration = Duration::from_secs(10);

/// By the run that was repeated and the token's name.
#[derive(Default)]
pub struct RecentReruns(Mutex<HashMap<(RunId, String), (Instant, Scheduled)>>);

impl App {
    /// As `rerun`, but answers with the run that this token has just queued so, if that has not ended.
    pub async fn rerun_once(&self, id: &RunId, who: &Identity) -> Result<Scheduled> {
        // Held throughout, since the second press arrives while the first is being stored.
        let mut recent = self.0.recent_reruns.0.lock().await;
        recent.retain(|_, (at, _)| at.elapsed() < MEMORY);
        let key = (id.clone(), who.name.clone());
        if let Some((_, run)) = recent.get(&key)
            && self.find(&run.id).await?.is_some_and(|it| !it.record.state().has_ended())
        {
            return Ok(run.clone());
        }
        let run = self.rerun(id, who).await?;
        recent.insert(key, (Instant::now(), run.clone()));
        Ok(run)
    }
}
