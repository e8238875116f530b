//! Turns patchbench samples into verdicts and tables.
