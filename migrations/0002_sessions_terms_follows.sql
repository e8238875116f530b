-- The server fills patchbench_terms from the runs when it next starts.
CREATE TABLE patchbench_terms (LIKE patchbench_runs INCLUDING ALL);
CREATE TABLE patchbench_sessions (LIKE patchbench_runs INCLUDING ALL);
CREATE TABLE patchbench_follows (LIKE patchbench_runs INCLUDING ALL);
