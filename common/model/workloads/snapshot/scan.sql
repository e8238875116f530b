SELECT count(*) FROM scanned;
