-- A script makes its session's temporary tables with this, in its first transaction only.
CREATE PROCEDURE once(statements text) LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('suite.is_ready', true) IS NULL THEN
        EXECUTE statements;
        SET suite.is_ready = on;
    END IF;
END $$;

-- Its rows come from no table, so that filling a temporary one does not count as the workload's reading.
CREATE VIEW generated AS
SELECT id, id * 7919 % 5000 AS code, md5(id::text) COLLATE "C" AS name, ARRAY[id % 7, id % 211] AS tags,
       point(id * 7919 % 1000, id * 104729 % 997) AS spot, int4range(id * 7919 % 1000, id * 7919 % 1000 + 20) AS span
FROM generate_series(1, 5000) id;
