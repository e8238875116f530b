SELECT count(*)
FROM pgbench_accounts JOIN pgbench_branches USING (bid) JOIN pgbench_tellers USING (bid)
WHERE aid < 100;
