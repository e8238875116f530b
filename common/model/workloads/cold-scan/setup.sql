CREATE TABLE item AS SELECT i AS id, repeat('x', 200) AS filler FROM generate_series(1, :rows) i;
VACUUM (FREEZE, ANALYZE) item;
