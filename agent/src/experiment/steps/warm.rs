//! Brings a node that has just started to the state of one that has run the workload for long.

use crate::cluster::monitor::{Monitor, literal};
use anyhow::{Context, Result};

pub const PREWARM_MODULE: &str = "pg_prewarm.so";

/// The workload's relations, with their sizes in blocks.
const RELATIONS: &str = "
    SELECT oid, pg_relation_size(oid) / current_setting('block_size')::int AS blocks FROM pg_class
    WHERE oid >= 16384 AND relkind IN ('r', 'i', 'm', 't') AND relpersistence <> 't'";
/// The catalogs and the workload's new pages need some buffers too.
const ROOM: &str = "(SELECT setting::int8 * 9 / 10 FROM pg_settings WHERE name = 'shared_buffers')";

/// The function is made without the extension, so that a workload can still create that itself.
pub fn create_prewarm(monitor: &Monitor) -> Result<()> {
    // A workload's event triggers must not see this.
    monitor.run("SET session_replication_role = replica")?;
    let created = monitor.run(
        "CREATE FUNCTION pg_catalog.patchbench_prewarm(regclass, text, text, int8, int8) RETURNS int8
         AS '$libdir/pg_prewarm', 'pg_prewarm' LANGUAGE C",
    );
    created.context("cannot prewarm without pg_prewarm; install this version's contrib package")
}

pub fn drop_prewarm(monitor: &Monitor) -> Result<()> {
    monitor.run("DROP FUNCTION pg_catalog.patchbench_prewarm")
}

/// Reads the relations into shared buffers, the smallest first and as far as they fit.
pub fn prewarm(monitor: &Monitor) -> Result<()> {
    monitor.run(&format!(
        "SELECT sum(patchbench_prewarm(oid, 'buffer', 'main', 0, least(blocks, room) - 1))
         FROM (SELECT oid, blocks, ({ROOM} + blocks - sum(blocks) OVER (ORDER BY blocks, oid))::int8 AS room
               FROM ({RELATIONS}) relations) fitting
         WHERE least(blocks, room) > 0"
    ))
}

pub fn data_fits(monitor: &Monitor) -> Result<bool> {
    Ok(monitor.value(&format!(
        "SELECT (coalesce(sum(blocks), 0) <= {ROOM})::text FROM ({RELATIONS}) relations"
    ))? == "true")
}

fn array(tables: &[String]) -> String {
    format!("ARRAY[{}]::regclass[]", Vec::from_iter(tables.iter().map(|it| literal(it))).join(", "))
}

/// Logging much more would bring on a checkpoint, after which every page is logged again.
pub fn can_touch(monitor: &Monitor, tables: &[String]) -> Result<bool> {
    let fits = monitor.value(&format!(
        "SELECT (sum(pg_total_relation_size(name)) <= pg_size_bytes(current_setting('max_wal_size')) / 3)::text
         FROM unnest({}) name",
        array(tables)
    ));
    Ok(fits? == "true")
}

/// Sets a row on every page to the values that it has.
///
/// The first change to a page after a start logs the whole page, and the first update on a full page
/// moves the row and changes every index. A long run has both behind it.
pub fn touch(monitor: &Monitor, tables: &[String]) -> Result<()> {
    // The workload's triggers must not see this.
    monitor.run("SET session_replication_role = replica")?;
    let block = format!(
        "DECLARE target regclass; field name; done int8; pages int8;
         BEGIN FOREACH target IN ARRAY {} LOOP
           SELECT attname INTO field FROM pg_attribute
           WHERE attrelid = target AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND attidentity = ''
           ORDER BY attnum LIMIT 1;
           CONTINUE WHEN field IS NULL;
           done := 0;
           -- The rows that move fill new pages, which the next pass takes.
           FOR pass IN 1..3 LOOP
             pages := pg_relation_size(target) / current_setting('block_size')::int;
             EXECUTE format($sql$UPDATE ONLY %1$s SET %2$I = %2$I WHERE ctid = ANY (ARRAY(
                 SELECT (SELECT ctid FROM ONLY %1$s WHERE ctid > ('(' || page || ',0)')::tid
                         AND ctid < ('(' || page + 1 || ',0)')::tid LIMIT 1)
                 FROM generate_series($1, $2 - 1) page))$sql$, target, field) USING done, pages;
             done := pages;
           END LOOP;
         END LOOP; END",
        array(tables)
    );
    monitor.run("SET enable_seqscan = off; SET jit = off")?;
    monitor.run(&format!("DO {}", literal(&block)))
}
