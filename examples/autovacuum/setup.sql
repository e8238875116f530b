CREATE TABLE event AS SELECT i AS id FROM generate_series(1, :rows) i;
CREATE INDEX ON event (id);
DELETE FROM event WHERE id % 2 = 0;
