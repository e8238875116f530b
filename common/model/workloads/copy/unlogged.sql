CREATE UNLOGGED TABLE target (a int);
