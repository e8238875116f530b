CREATE TABLE item (id int PRIMARY KEY, amount int);
