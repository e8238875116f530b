CREATE FUNCTION plus_one(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN n + 1; END';
CREATE FUNCTION with_setting(n int) RETURNS int LANGUAGE plpgsql
    SET search_path = public, pg_catalog AS 'BEGIN RETURN n + 1; END';
CREATE PROCEDURE increment(INOUT n int) LANGUAGE plpgsql AS 'BEGIN n := n + 1; END';
CREATE FUNCTION numbers(n int) RETURNS SETOF int LANGUAGE plpgsql AS
    'BEGIN FOR i IN 1..n LOOP RETURN NEXT i; END LOOP; END';
CREATE FUNCTION name_of(wanted int) RETURNS text LANGUAGE sql STABLE AS
    'SELECT name FROM item_1000 WHERE id = wanted';
CREATE FUNCTION inlined(n int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT n * 2 + 1';
CREATE FUNCTION add_up(total bigint, n int) RETURNS bigint LANGUAGE sql STRICT AS
    'SELECT total + n LIMIT 1';
CREATE AGGREGATE own_sum(int) (sfunc = add_up, stype = bigint, initcond = '0');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);

-- Updates stay within their pages and leave the indexes alone, so these tables do not grow.
CREATE UNLOGGED TABLE counter (id int PRIMARY KEY, total int) WITH (fillfactor = 20);
CREATE TABLE logged_counter (id int PRIMARY KEY, total int) WITH (fillfactor = 20);
INSERT INTO counter SELECT id, 0 FROM item_1000;
INSERT INTO logged_counter SELECT id, 0 FROM item_100;
CREATE UNLOGGED TABLE appended (id int);
CREATE SEQUENCE ticket;
CREATE FUNCTION keep_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';

CREATE TABLE guarded AS SELECT id, tens FROM item_1000;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY low ON guarded USING (tens < 5);
CREATE ROLE reader;
GRANT SELECT ON guarded TO reader;
SELECT format('CREATE ROLE team_%s ROLE reader', n) FROM generate_series(1, 200) n \gexec

SELECT format('CREATE TABLE wide AS SELECT %s FROM item_1000',
              string_agg(format('id + %s AS c%s', n, n), ', ' ORDER BY n))
FROM generate_series(1, 100) n \gexec

-- The server reads relative paths from its data directory, but writes only to absolute ones.
SELECT format('COPY item_%s TO %L (FORMAT %s)', size,
              format('%s/item_%s.%s', current_setting('data_directory'), size, kind), kind)
FROM unnest('{100, 1000}'::int[]) size, unnest('{text, csv, binary}'::text[]) kind \gexec
SELECT format('COPY (SELECT generate_series(1, %s)) TO %L', size,
              format('%s/numbers_%s.text', current_setting('data_directory'), size))
FROM unnest('{100, 1000, 10000}'::int[]) size \gexec
VACUUM (FREEZE, ANALYZE);
