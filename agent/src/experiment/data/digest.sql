-- Prints a line for each table of this database, with a digest of its rows in any order.
-- The scans also set hint bits, which they can do only for commits that have been flushed.
SET statement_timeout = 0;
SET max_parallel_workers_per_gather = 0;
CHECKPOINT;
SELECT pg_catalog.format(
    'SELECT %L, pg_catalog.count(*), pg_catalog.sum(pg_catalog.hashtext(ROW(t.*)::text COLLATE "C")) FROM ONLY %I.%I t',
    'table ' || c.oid::pg_catalog.regclass, n.nspname, c.relname)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'm') AND c.relispopulated AND c.relpersistence <> 't'
    AND n.nspname NOT IN ('pg_catalog', 'information_schema')
\gexec
