SELECT count(*) FROM parent;
