//! Lists the queue without reading the history.

use super::App;
use super::record::Hold;
use crate::error::Result;
use crate::queue::run_in_place;
use crate::store::{Range, Table};
use patchbench_model::RunId;
use patchbench_model::farm::RunView;

impl App {
    /// At most `limit` runs: those that are running, then the queued in the order of their turns.
    pub(crate) async fn unfinished(&self, limit: usize) -> Result<Vec<RunView>> {
        let held = self.store().list::<Hold>(Table::Holds, Range::under("agent")).await?;
        let waiting = self.store().scan(Table::Waiting, Range { limit, ..Range::all() }).await?;
        let waiting = waiting.iter().filter_map(|(place, _)| run_in_place(place));
        let ids: Vec<RunId> = held.into_iter().map(|(_, hold)| hold.run).chain(waiting).collect();
        let mut runs = Vec::new();
        for id in ids.iter().take(limit) {
            runs.push(self.run(id).await?);
        }
        Ok(runs)
    }
}
