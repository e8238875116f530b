SELECT format('INSERT INTO child_%s VALUES (%s)', i, i) FROM generate_series(1, :partitions) i \gexec
VACUUM (FREEZE, ANALYZE);
