//! Adds to the index the runs that an import or an earlier release stored, and clears out unused words.

use super::record::{Edit, Record, patch_names};
use super::results::pushed_key;
use super::schedule::request_key;
use super::search::last_part;
use super::{App, compute, terms};
use crate::error::Result;
use crate::store::{self, Range, Table, Write};
use serde::Deserialize;

/// There while every run is in the index.
const WHOLE: &str = "whole";
/// How many runs one commit indexes.
const BATCH: usize = 100;

/// The little that is wanted of a stored request or result.
#[derive(Deserialize)]
struct Planned {
    plan: Option<Plan>,
}

#[derive(Deserialize)]
struct Plan {
    variants: Vec<Variant>,
}

#[derive(Deserialize)]
struct Variant {
    patches: Vec<Patch>,
}

#[derive(Deserialize)]
struct Patch {
    name: String,
}

impl App {
    pub(super) async fn has_whole_index(&self) -> Result<bool> {
        Ok(self.store().get(Table::Terms, WHOLE).await?.is_some())
    }

    /// Searches read every run from now until [`Self::complete_index`].
    pub(crate) async fn distrust_index(&self) -> Result<()> {
        self.store().commit(vec![Write::delete(Table::Terms, WHOLE)]).await?;
        Ok(())
    }

    pub(crate) async fn complete_index(&self) -> Result<()> {
        let mut range = Range { limit: BATCH, ..Range::all() };
        while let rows = self.store().scan(Table::Runs, range.clone()).await?
            && let Some((last, _)) = rows.last().cloned()
        {
            let mut writes = Vec::new();
            for (_, stored) in rows {
                writes.extend(self.missing_terms(Edit::of(stored)?).await?);
            }
            if self.store().commit(writes).await? {
                range.after = last;
            }
        }
        self.store().commit(vec![Write::insert(Table::Terms, WHOLE, &0)]).await?;
        Ok(())
    }

    async fn missing_terms(&self, mut edit: Edit) -> Result<Vec<Write>> {
        let record = &mut edit.record;
        let mut is_indexed = true;
        // A server of an earlier release may also have moved it on since it was indexed.
        for term in [terms::INDEXED.into(), terms::state(record.state())] {
            is_indexed &=
                self.store().get(Table::Terms, &terms::key(&term, &record.id)).await?.is_some();
        }
        if is_indexed {
            return Ok(Vec::new());
        }
        edit.writes = terms::changes(&record.id, &terms::Terms::new(), &terms::of(record));
        if record.summary.patches.is_empty() {
            // A damaged result must not keep all others out of the index.
            record.summary.patches = self.stored_patch_names(record).await.unwrap_or_default();
        }
        Ok(edit.into_writes())
    }

    async fn stored_patch_names(&self, record: &Record) -> Result<Vec<String>> {
        let key = record.queued().map_or(pushed_key(&record.id), |it| request_key(&it.group[0]));
        let stored = self.store().get(Table::Parts, &key).await?.unwrap_or_default();
        compute(move || {
            let plan = store::decode::<Planned>(&stored)?.plan;
            let patches = plan.iter().flat_map(|plan| &plan.variants).flat_map(|it| &it.patches);
            Ok(patch_names(patches.map(|patch| &patch.name)))
        })
        .await
    }

    pub(super) async fn forget_unused_words(&self) -> Result<()> {
        let mut range = Range { limit: 1000, ..Range::under(terms::VOCABULARY) };
        while let rows = self.store().scan(Table::Terms, range.clone()).await?
            && !rows.is_empty()
        {
            let mut unused = Vec::new();
            for (key, value) in rows {
                let runs = Range { limit: 1, ..Range::under(&terms::word(last_part(&key))) };
                if self.store().sizes(Table::Terms, runs).await?.is_empty() {
                    unused.push(Write::delete(Table::Terms, &key).replacing(Some(value)));
                }
                range.after = key;
            }
            // Should one have come into use meanwhile, the others wait for the next time.
            self.store().commit(unused).await?;
        }
        Ok(())
    }
}
