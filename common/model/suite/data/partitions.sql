-- Each method in two sizes, with one row a partition on average. The smaller ones take inserts, and are unlogged.
SELECT format('CREATE TABLE %s_%s (id int, value int) PARTITION BY %1$s (id)', method, size),
       string_agg(format('CREATE %s TABLE %s_%s_%s PARTITION OF %2$s_%3$s FOR VALUES %5$s',
                         CASE size WHEN 10 THEN 'UNLOGGED' END, method, size, n, format(bound, n, n + 1, size)),
                  '; ' ORDER BY n),
       format('INSERT INTO %s_%s SELECT n, 0 FROM generate_series(0, %2$s - 1) n', method, size)
FROM (VALUES ('list', 'IN (%s)'),
             ('range', 'FROM (%s) TO (%s)'),
             ('hash', 'WITH (MODULUS %3$s, REMAINDER %1$s)')) methods (method, bound),
     unnest('{10, 100}'::int[]) size, generate_series(0, size - 1) n
GROUP BY method, size ORDER BY method, size \gexec
CREATE INDEX ON range_10 (id);
CREATE INDEX ON range_100 (id);

-- Partial aggregates are planned only where they leave far fewer rows.
CREATE TABLE filled (id int, value int) PARTITION BY hash (id);
SELECT format('CREATE TABLE filled_%s PARTITION OF filled FOR VALUES WITH (MODULUS 4, REMAINDER %1$s)', n)
FROM generate_series(0, 3) n \gexec
INSERT INTO filled SELECT n, n % 50 FROM generate_series(1, 4000) n;
ANALYZE;
