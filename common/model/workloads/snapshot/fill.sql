-- These rows are newer than every open writer, so a reader searches its snapshot for each.
TRUNCATE scanned;
INSERT INTO scanned SELECT generate_series(1, 10000);
