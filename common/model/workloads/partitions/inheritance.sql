CREATE TABLE parent (id int);
SELECT format('CREATE TABLE child_%s (CHECK (id = %s)) INHERITS (parent)', i, i)
FROM generate_series(1, :partitions) i \gexec
