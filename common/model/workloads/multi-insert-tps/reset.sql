TRUNCATE target;
