-- Values with an inner structure, and each index method on them.
CREATE TABLE doc_1000 AS
SELECT i AS id, words, to_tsvector('english', words) AS terms, body, body::text AS source,
       ARRAY[i % 7, i % 50, i % 211, i, i * 3] AS tags,
       point(i * 7919 % 1000, i * 104729 % 997) AS spot,
       int4range(i * 7919 % 1000, i * 7919 % 1000 + 20) AS span,
       inet '10.0.0.0' + i * 7919 AS address
FROM generate_series(1, 1000) i,
     format('The %s foxes were jumping over %s sleeping dogs near word%s, crème brûlée', i, i % 9, i % 50) words,
     jsonb_build_object('id', i, 'kind', i % 10, 'note', words, 'sizes', jsonb_build_array(i, i * 0.5, 7),
                        'owner', jsonb_build_object('name', md5(i::text), 'active', i % 2 = 0)) body;
CREATE TABLE doc_100 AS SELECT * FROM doc_1000 WHERE id <= 100;

CREATE TABLE indexed AS
SELECT n AS id, (n * 7919 % 5000) AS code, md5(n::text) COLLATE "C" AS name, tags, terms, body, spot, span
FROM doc_1000, generate_series(0, 4) copy, LATERAL (SELECT copy * 1000 + id) AS numbered(n) ORDER BY n;
CREATE INDEX ON indexed USING hash (code);
CREATE INDEX ON indexed USING gin (tags);
CREATE INDEX ON indexed USING gin (terms);
CREATE INDEX ON indexed USING gin (body);
CREATE INDEX ON indexed USING gist (spot);
CREATE INDEX ON indexed USING gist (span);
CREATE INDEX ON indexed USING spgist (name);
CREATE INDEX ON indexed USING brin (id) WITH (pages_per_range = 1);

-- Each value is about 30 kB: one column compressed, and one only moved out of line.
CREATE TABLE large (id int, packed text, plain text);
ALTER TABLE large ALTER plain SET STORAGE external;
INSERT INTO large
SELECT id % 20, string_agg(source, ' ' ORDER BY id), string_agg(source, ' ' ORDER BY id)
FROM doc_1000, generate_series(1, 3) GROUP BY 1 ORDER BY 1;
VACUUM (FREEZE, ANALYZE);
