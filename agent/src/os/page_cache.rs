//! The operating system's cache of a folder's files, and the storage behind it. None of this needs root.

use super::files;
use super::procfs::read;
use anyhow::Result;
use rustix::fs::{Advice, fadvise};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;

/// Drops the folder's files from the cache, and returns the share of their pages that is still there.
pub fn evict(folder: &Path) -> Result<f64> {
    // The kernel keeps dirty pages whatever it is advised.
    files::settle(folder)?;
    let (mut cached, mut all) = (0, 0);
    // A running node may remove a file at any moment.
    for (_, entry) in files::walk(folder, |_| true).flatten() {
        let Ok(file) = files::open(entry.path()) else { continue };
        fadvise(&file, 0, None, Advice::DontNeed)?;
        let pages = residence(&file)?;
        cached += pages.iter().filter(|page| *page & 1 == 1).count();
        all += pages.len();
    }
    Ok(cached as f64 / all.max(1) as f64)
}

/// One byte for each page, whose lowest bit says that the page is cached.
#[allow(unsafe_code)]
fn residence(file: &File) -> std::io::Result<Vec<u8>> {
    let length = file.metadata()?.len() as usize;
    // SAFETY: the call only returns a number.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut pages = vec![0; length.div_ceil(page_size)];
    if length == 0 {
        return Ok(pages);
    }
    // SAFETY: the mapping is new, is never read, and ends here. `pages` has a byte for each of its pages.
    unsafe {
        let (access, sharing) = (libc::PROT_NONE, libc::MAP_SHARED);
        let start = libc::mmap(std::ptr::null_mut(), length, access, sharing, file.as_raw_fd(), 0);
        if start == libc::MAP_FAILED {
            return Err(std::io::Error::last_os_error());
        }
        let outcome = libc::mincore(start, length, pages.as_mut_ptr());
        let error = std::io::Error::last_os_error();
        libc::munmap(start, length);
        if outcome == 0 { Ok(pages) } else { Err(error) }
    }
}

/// The file system and the device that hold `path`, as in `ext4 on /dev/nvme0n1p2`.
pub fn storage(path: &Path) -> Option<String> {
    let mounts = read("/proc/self/mounts")?;
    let mounts = mounts.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [device, place, kind, ..] if path.starts_with(place) => Some((place.len(), kind, device)),
        _ => None,
    });
    let (_, kind, device) = mounts.max_by_key(|(depth, ..)| *depth)?;
    Some(format!("{kind} on {device}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_on_a_disk_leaves_the_cache_and_one_in_memory_stays() {
        let still_cached = |parent| {
            let folder = tempfile::tempdir_in(parent).unwrap();
            let path = files::write(folder.path(), "a/b", &vec![1; 1 << 20], None).unwrap();
            assert!(
                residence(&files::open(&path).unwrap()).unwrap().iter().all(|page| page & 1 == 1)
            );
            evict(folder.path()).unwrap()
        };
        assert_eq!([still_cached("/var/tmp"), still_cached("/dev/shm")], [0.0, 1.0]);
        assert!(storage(Path::new("/dev/shm/x")).unwrap().starts_with("tmpfs on "));
    }
}
