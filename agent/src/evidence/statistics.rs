//! The work that a node's own statistics have counted. Unlike time, it is the same on every host.

use crate::cluster::monitor::Monitor;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;

/// The catalogs are left out, since a session's first use of them is no part of a workload.
const RELATIONS: &str = "
    SELECT c.oid::regclass::text, (c.relkind = 'r' AND c.relpersistence = 'p')::text,
           pg_stat_get_blocks_fetched(c.oid)::text,
           (pg_stat_get_blocks_fetched(c.oid) - pg_stat_get_blocks_hit(c.oid))::text,
           pg_stat_get_tuples_inserted(coalesce(i.indrelid, c.oid))::text,
           (pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid))::text
    FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid
    WHERE c.oid >= 16384 AND c.relkind IN ('r', 'i', 'm', 't', 'S')";

const TOTALS: &str = "
    SELECT wal_records::text, wal_fpi::text, wal_bytes::text, (pg_database_size(current_database()) / 8192)::text
    FROM pg_stat_wal";

#[derive(Clone, Copy, Default)]
struct Relation {
    is_logged_table: bool,
    accesses: u64,
    misses: u64,
    /// For an index, these are its table's.
    inserted: u64,
    /// These rows were updated or deleted.
    changed: u64,
}

/// Sessions report their counts when they end, so read it after they have.
#[derive(Default)]
pub struct Statistics {
    relations: BTreeMap<String, Relation>,
    wal_records: u64,
    page_images: u64,
    wal_bytes: u64,
    /// The database's size in a reading, and how much it shrank in a difference of two.
    blocks: u64,
}

impl Statistics {
    pub fn read(monitor: &Monitor) -> Result<Self> {
        // Before 15, a collector took the counts in with a delay.
        let is_counting = monitor.value(
            "SELECT (current_setting('track_counts')::bool AND current_setting('server_version_num')::int >= 150000)::text",
        )?;
        ensure!(is_counting == "true", "the server keeps no statistics");
        let mut relations = BTreeMap::new();
        for row in monitor.rows(RELATIONS)? {
            let relation = Relation {
                is_logged_table: row[1] == "true",
                accesses: row[2].parse()?,
                misses: row[3].parse()?,
                inserted: row[4].parse()?,
                changed: row[5].parse()?,
            };
            relations.insert(row[0].clone(), relation);
        }
        let totals = monitor.rows(TOTALS)?.concat();
        let total = |column: usize| totals[column].parse();
        Ok(Self {
            relations,
            wal_records: total(0)?,
            page_images: total(1)?,
            wal_bytes: total(2)?,
            blocks: total(3)?,
        })
    }

    /// What was counted after `earlier`.
    pub fn since(mut self, earlier: &Self) -> Self {
        for (name, now) in &mut self.relations {
            // A relation that was dropped and made again counts from zero.
            let before =
                earlier.relations.get(name).filter(|before| before.accesses <= now.accesses);
            let before = before.copied().unwrap_or_default();
            now.accesses -= before.accesses;
            now.misses = now.misses.saturating_sub(before.misses);
            now.inserted = now.inserted.saturating_sub(before.inserted);
            now.changed = now.changed.saturating_sub(before.changed);
        }
        Self {
            relations: self.relations,
            wal_records: self.wal_records.saturating_sub(earlier.wal_records),
            page_images: self.page_images.saturating_sub(earlier.page_images),
            wal_bytes: self.wal_bytes.saturating_sub(earlier.wal_bytes),
            blocks: earlier.blocks.saturating_sub(self.blocks),
        }
    }

    fn sum(&self, count: impl Fn(&Relation) -> u64) -> u64 {
        self.relations.values().map(count).sum()
    }

    pub fn accesses(&self) -> u64 {
        self.sum(|relation| relation.accesses)
    }

    pub fn written_rows(&self) -> u64 {
        self.sum(|relation| relation.inserted + relation.changed)
    }

    pub fn all_misses(&self) -> u64 {
        self.sum(|relation| relation.misses)
    }

    /// A relation that grows is left out, since no cache could have held its new pages.
    pub fn misses(&self) -> u64 {
        self.sum(|relation| if relation.inserted == 0 { relation.misses } else { 0 })
    }

    /// The share of the WAL that is images of whole pages, at most.
    pub fn share_of_page_images(&self) -> f64 {
        // An index build, say, logs whole pages however long the node has run.
        if self.sum(|it| if it.is_logged_table { it.inserted + it.changed } else { 0 }) == 0 {
            return 0.0;
        }
        // A few are the cost of any first use of the catalogs.
        let images = self.page_images.saturating_sub(8) * 8192;
        (images as f64 / self.wal_bytes.max(1) as f64).min(1.0)
    }

    /// The logged tables in which rows were updated or deleted.
    pub fn changed_tables(&self) -> Vec<String> {
        let changed = self.relations.iter().filter(|(_, it)| it.is_logged_table && it.changed > 0);
        changed.map(|(name, _)| name.clone()).collect()
    }

    /// What each of so many executions did on average.
    pub fn work(&self, executions: u64) -> Work {
        let each = |count: u64| count as f64 / executions.max(1) as f64;
        Work {
            rows: each(self.written_rows()),
            accesses: each(self.accesses()),
            freed_blocks: each(self.blocks),
            // A record with a page's image may stand for a hint bit alone.
            wal_records: each(self.wal_records.saturating_sub(self.page_images)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Work {
    rows: f64,
    accesses: f64,
    freed_blocks: f64,
    wal_records: f64,
}

impl Work {
    /// A first reading prunes pages and logs that, though it is none of the reader's own work.
    pub fn without_wal(self) -> Self {
        Self { wal_records: 0.0, ..self }
    }

    /// Whether it exceeds `other` by `factor` in some respect, and by more than chance explains.
    pub fn exceeds(self, other: Self, factor: f64) -> bool {
        const CHANCE: f64 = 16.0;
        let exceeds =
            |own: f64, others: f64, chance| own > others + chance && own > others * factor;
        exceeds(self.rows, other.rows, 0.0)
            || exceeds(self.accesses, other.accesses, CHANCE)
            || exceeds(self.freed_blocks, other.freed_blocks, CHANCE)
            || exceeds(self.wal_records, other.wal_records, CHANCE)
    }
}
