SELECT format('CREATE TABLE source AS SELECT %s FROM generate_series(1, %s) i',
              string_agg('i AS c' || n, ', '), :rows)
FROM generate_series(1, :columns) n \gexec
CREATE TABLE target (LIKE source);
VACUUM (FREEZE, ANALYZE) source;
