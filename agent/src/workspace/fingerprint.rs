//! Notices when something in the cache is no longer as it was stored.

use crate::os::files;
use anyhow::Result;
use patchbench_model::blob::sha256;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Files up to this size at an entry's top describe the entry, so their content counts too.
const DESCRIPTION_BYTES: u64 = 4 << 20;

/// The file that records one entry's names and sizes. Reading every byte would cost each run seconds.
pub struct Fingerprint(pub PathBuf);

impl Fingerprint {
    pub fn record(&self, entry: &Path) -> Result<()> {
        files::replace(&self.0, of(entry)?.as_bytes())
    }

    /// An entry from a release that recorded none is taken as it is.
    pub fn matches(&self, entry: &Path) -> bool {
        match files::read(&self.0) {
            Ok(recorded) => of(entry).is_ok_and(|found| found.as_bytes() == recorded),
            Err(_) => {
                let _ = self.record(entry);
                entry.exists()
            }
        }
    }
}

fn of(entry: &Path) -> Result<String> {
    let mut listing = Vec::new();
    for found in WalkDir::new(entry).sort_by_file_name() {
        let found = found?;
        if found.file_type().is_file() {
            let size = found.metadata()?.len();
            listing.extend(found.path().strip_prefix(entry)?.as_os_str().as_encoded_bytes());
            listing.extend(size.to_le_bytes());
            if found.depth() <= 1 && size <= DESCRIPTION_BYTES {
                listing.extend(files::read(found.path())?);
            }
        }
    }
    Ok(sha256(&listing))
}
