INSERT INTO item SELECT i, 0 FROM generate_series(1, :rows) i;
UPDATE item SET amount = 1 WHERE id % 4 = 0;
DELETE FROM item WHERE id % 4 = 1;
