CREATE PUBLICATION suite FOR ALL TABLES;
SELECT FROM pg_create_logical_replication_slot('suite', 'pgoutput');
