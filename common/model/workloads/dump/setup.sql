SELECT format('CREATE TABLE item_%s AS SELECT i AS id, ''item '' || i AS name
               FROM generate_series(%s, %s, %s) i', n, n, :rows, :tables)
FROM generate_series(1, :tables) n \gexec
VACUUM (FREEZE, ANALYZE);
