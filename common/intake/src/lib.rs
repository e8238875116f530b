//! Reads specs, patches, archives, mails and CSVs as people bring them.
