TRUNCATE written;
