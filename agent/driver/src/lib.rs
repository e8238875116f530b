//! A thin PostgreSQL client that runs pgbench scripts on several servers in turns.
