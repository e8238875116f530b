CREATE TABLE node (id int PRIMARY KEY, next int, kind int, label text);
INSERT INTO node SELECT i, 1 + i * 7 % 1000, i % 100, 'label ' || i % 300 FROM generate_series(1, 1000) i;
CREATE INDEX ON node (next);
CREATE INDEX ON node (kind, label);
CREATE STATISTICS node_kinds ON kind, label FROM node;
CREATE TABLE edge AS SELECT id AS source, next AS target FROM node;
ALTER TABLE edge ADD FOREIGN KEY (target) REFERENCES node;
CREATE VIEW low AS SELECT * FROM node WHERE id < 50;

-- For each size, a view of each shape. Scripts plan them and run nothing.
SELECT format('CREATE VIEW %s_%s AS SELECT n1.id FROM node n1 %s', shape, size,
              string_agg(format(step, n, n - 1), ' ' ORDER BY n))
FROM unnest('{3, 6, 13}'::int[]) size, generate_series(2, size) n, (VALUES
    ('chain', 'JOIN node n%1$s ON n%1$s.id = n%2$s.next'),
    ('star', 'JOIN node n%1$s ON n%1$s.next = n1.id'),
    ('outer', 'LEFT JOIN node n%1$s ON n%1$s.next = n%2$s.kind'),
    ('removable', 'LEFT JOIN node n%1$s ON n%1$s.id = n%2$s.next')) shapes (shape, step)
GROUP BY shape, size ORDER BY shape, size \gexec
SELECT format('CREATE VIEW %s_%s AS %s %s', shape, size, head, string_agg(format(step, n), glue ORDER BY n))
FROM unnest('{10, 100}'::int[]) size, generate_series(1, size) n, (VALUES
    ('union', '', 'SELECT id FROM node WHERE kind = %s', ' UNION ALL '),
    ('or', 'SELECT id FROM node WHERE', '(kind = %1$s AND next > %1$s)', ' OR ')) shapes (shape, head, step, glue)
GROUP BY shape, size, head, glue ORDER BY shape, size \gexec
VACUUM (FREEZE, ANALYZE);
