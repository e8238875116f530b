//! Follows, histories and bisections. `patchbench_history::farm` has the protocol.
//!
//! Their rows in [`Table::Follows`], where each key holds the id of a follow or a bisection:
//!
//! | key | value |
//! | --- | --- |
//! | `follow/ID`, `bisection/ID` | what lists and pages show |
//! | `task/ID` | what it waits for, until it ends |
//! | `setup/ID` | its plan and its place in the queue. A follow's bisections use the follow's |
//! | `commits/ID` | the commits that a follow's current run spans |
//! | `search/ID` | a bisection's commits and comparisons |
//! | `point/ID/NUMBER` | one measured commit, with its numbers, so that its run may be deleted |
//! | `step/ID/NUMBER/BISECTION` | the id of a bisection that this point started |

mod bisections;
mod branches;
mod lookups;
mod reading;
mod starting;
mod tasks;

use super::App;
use crate::error::{Error, Result};
use crate::store::{Table, Write};
use patchbench_model::RunId;
use serde::{Serialize, de::DeserializeOwned};

const FOLLOW: &str = "follow";
const BISECTION: &str = "bisection";
const TASK: &str = "task";
const SETUP: &str = "setup";
const COMMITS: &str = "commits";
const SEARCH: &str = "search";
const POINT: &str = "point";
const STEP: &str = "step";

fn key(folder: &str, id: &RunId) -> String {
    format!("{folder}/{id}")
}

fn numbered(folder: &str, follow: &RunId, point: u64) -> String {
    format!("{folder}/{follow}/{point:020}")
}

fn put(folder: &str, id: &RunId, value: &impl Serialize) -> Write {
    Write::put(Table::Follows, key(folder, id), value)
}

fn delete(folder: &str, id: &RunId) -> Write {
    Write::delete(Table::Follows, key(folder, id))
}

impl App {
    async fn follows_row<T: DeserializeOwned>(&self, folder: &str, id: &RunId) -> Result<T> {
        let row = self.store().read(Table::Follows, &key(folder, id)).await?;
        row.ok_or_else(|| Error::NotFound(format!("there is no {folder} {id}")))
    }
}
