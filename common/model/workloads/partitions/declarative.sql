CREATE TABLE parent (id int) PARTITION BY LIST (id);
SELECT format('CREATE TABLE child_%s PARTITION OF parent FOR VALUES IN (%s)', i, i)
FROM generate_series(1, :partitions) i \gexec
