-- Each table maps a key to one JSON document; server/src/store/mod.rs says what they hold.
-- Values are text, since a change is checked against the exact bytes that it replaces.
CREATE TABLE patchbench_runs (key text COLLATE "C" PRIMARY KEY, value text NOT NULL);
CREATE TABLE patchbench_parts (LIKE patchbench_runs INCLUDING ALL);
CREATE TABLE patchbench_logs (LIKE patchbench_runs INCLUDING ALL);
CREATE TABLE patchbench_waiting (LIKE patchbench_runs INCLUDING ALL);
CREATE TABLE patchbench_holds (LIKE patchbench_runs INCLUDING ALL);
CREATE TABLE patchbench_agents (LIKE patchbench_runs INCLUDING ALL);
CREATE TABLE patchbench_tokens (LIKE patchbench_runs INCLUDING ALL);

-- Rewritten by every heartbeat, and harmless to lose.
CREATE UNLOGGED TABLE patchbench_pulses (LIKE patchbench_runs INCLUDING ALL);
