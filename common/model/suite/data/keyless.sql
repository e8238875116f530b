CREATE TABLE ledger (id int, amount int);
ALTER TABLE ledger REPLICA IDENTITY FULL;
