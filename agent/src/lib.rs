//! Builds PostgreSQL with and without patches, measures both and reports the difference.
