//! Throwaway PostgreSQL servers for patchbench's own tests.
