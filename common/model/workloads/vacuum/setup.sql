CREATE TABLE item AS SELECT i AS id, hashint4(i) AS scattered FROM generate_series(1, :rows) i;
ALTER TABLE item ADD PRIMARY KEY (id);
CREATE INDEX ON item (scattered);
VACUUM (FREEZE, ANALYZE) item;
DELETE FROM item WHERE id % 100 < :dead;
