//! The queue, store and API of a patchbench farm.
