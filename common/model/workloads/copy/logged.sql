CREATE TABLE target (a int);
