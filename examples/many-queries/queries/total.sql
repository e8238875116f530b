SELECT bid, sum(abalance) FROM pgbench_accounts GROUP BY bid;
