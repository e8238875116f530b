-- The same columns in three sizes, of which a script picks one by its axis.
CREATE TABLE item_10000 AS
SELECT i AS id,
       i % 10 AS tens,
       i * 7919 % 1000 AS grp,
       1 + i * 7919 % 10000 AS mixed,
       hashint4(i)::bigint * 1000003 AS big,
       (i * 7919 % 100000 / 100.0 + 1)::numeric(12, 2) AS amount,
       i::float8 / 7 AS ratio,
       md5(i::text) COLLATE "C" AS name,
       timestamptz '2020-01-01 00:00+00' + i * 7919 % 10000 * interval '3671 s' AS stamp,
       md5(i::text)::uuid AS token,
       nullif(i % 3, 0) AS maybe
FROM generate_series(1, 10000) i;
CREATE TABLE item_1000 AS SELECT * FROM item_10000 WHERE id <= 1000;
CREATE TABLE item_100 AS SELECT * FROM item_10000 WHERE id <= 100;
ALTER TABLE item_10000 ADD PRIMARY KEY (id);
ALTER TABLE item_1000 ADD PRIMARY KEY (id);
ALTER TABLE item_100 ADD PRIMARY KEY (id);
CREATE INDEX ON item_10000 (grp, mixed);
CREATE INDEX ON item_10000 (mixed);
VACUUM (FREEZE, ANALYZE);
