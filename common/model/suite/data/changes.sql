INSERT INTO ledger SELECT i, 0 FROM generate_series(1, :rows) i;
UPDATE ledger SET amount = 1 WHERE id % 4 = 0;
DELETE FROM ledger WHERE id % 4 = 1;
