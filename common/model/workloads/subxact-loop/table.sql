CREATE UNLOGGED TABLE written (i int);
