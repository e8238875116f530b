-- It is a data set of its own, since each file slows every restore.
CREATE TABLE list_1000 (id int, value int) PARTITION BY list (id);
SELECT format('CREATE TABLE list_1000_%s PARTITION OF list_1000 FOR VALUES IN (%1$s)', n)
FROM generate_series(0, 999) n \gexec
INSERT INTO list_1000 SELECT n, 0 FROM generate_series(0, 999, 10) n;
ANALYZE;
