CREATE TABLE words AS SELECT md5(i::text) AS word FROM generate_series(1, :rows) i;
VACUUM ANALYZE words;
