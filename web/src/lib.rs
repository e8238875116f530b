//! The pages of the patchbench dashboard.
