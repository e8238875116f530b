SELECT format('CREATE TABLE item_%s (id int PRIMARY KEY, next int)', n),
       format('INSERT INTO item_%s SELECT i, 1 + i * 7 %% %s FROM generate_series(1, %s) i', n, :rows, :rows),
       format('CREATE INDEX ON item_%s (next)', n)
FROM generate_series(1, :tables) n \gexec
SELECT concat('CREATE VIEW joined AS SELECT item_1.id FROM item_1',
              string_agg(format(' JOIN item_%s ON item_%s.id = item_%s.next', n, n, n - 1), '' ORDER BY n))
FROM generate_series(2, :tables) n \gexec
VACUUM (FREEZE, ANALYZE);
