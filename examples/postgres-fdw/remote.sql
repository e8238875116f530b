CREATE TABLE item AS SELECT i AS id FROM generate_series(1, :rows) i;
VACUUM (FREEZE, ANALYZE) item;
