SELECT count(DISTINCT word) FROM words;
