//! What tests share: the host's cores, and the cache of builds.

use std::cell::RefCell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

/// Shared by all tests, test runs and checkouts of a user, so that PostgreSQL 18 is built once.
pub fn cache() -> PathBuf {
    format!("/var/tmp/patchbench-tests-{}", rustix::process::getuid().as_raw()).into()
}

/// Every test that starts programs holds this file's lock: shared, or alone if it judges timing.
pub fn share_cores() -> Arc<File> {
    thread_local! {
        // The projects of one test hold one lock, or they would wait for each other.
        static HELD: RefCell<Weak<File>> = const { RefCell::new(Weak::new()) };
    }
    HELD.with_borrow_mut(|held| {
        held.upgrade().unwrap_or_else(|| {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cores.lock");
            let file = Arc::new(File::create(path).unwrap());
            file.lock_shared().unwrap();
            *held = Arc::downgrade(&file);
            file
        })
    })
}

/// A test that needs a build that no cache has writes its folder's path into resowner.c. No later
/// test can use such a build.
pub fn builds_made_for(folder: &Path) -> Vec<PathBuf> {
    let kinds = fs::read_dir(cache()).into_iter().flatten().flatten();
    let kinds = kinds.filter(|kind| kind.file_name().to_string_lossy().starts_with("builds-"));
    let builds = kinds.flat_map(|kind| fs::read_dir(kind.path())).flatten().flatten();
    let is_marked = |build: &PathBuf| {
        let marked = build.join("tree/src/backend/utils/resowner/resowner.c");
        fs::read_to_string(marked).is_ok_and(|text| text.contains(folder.to_str().unwrap()))
    };
    builds.map(|build| build.path()).filter(is_marked).collect()
}
