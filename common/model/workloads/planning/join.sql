SELECT * FROM joined WHERE id < 50;
