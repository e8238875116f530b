//! File trees. Children may have made them, so nothing here follows a symbolic link.

use crate::os::user::User;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{
    FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, lchown, symlink,
};
use std::path::{Component, Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

const PLAIN: u32 = 0o644;
const EXECUTABLE: u32 = 0o755;

/// `root/relative`, provided that no part of `relative` leads elsewhere.
pub fn inside(root: &Path, relative: impl AsRef<Path>) -> Result<PathBuf> {
    let mut path = root.to_owned();
    for part in relative.as_ref().components().filter(|part| *part != Component::CurDir) {
        path.push(part);
        ensure!(
            matches!(part, Component::Normal(_)) && !path.is_symlink(),
            "{} leads out of its folder",
            path.display()
        );
    }
    Ok(path)
}

/// Everything below `root` with its relative path, parents first, less what `keep` refuses.
pub fn walk<'a>(
    root: &'a Path,
    keep: impl FnMut(&DirEntry) -> bool + 'a,
) -> impl Iterator<Item = Result<(PathBuf, DirEntry)>> + 'a {
    WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(keep).map(
        move |entry| {
            let entry = entry?;
            Ok((entry.path().strip_prefix(root)?.to_owned(), entry))
        },
    )
}

/// Creates the folder and its missing parents, for `owner` or else the agent's own user.
pub fn create_dir(path: &Path, owner: Option<User>) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), |parent| create_dir(parent, owner))?;
    fs::create_dir(path).with_context(|| format!("cannot create {}", path.display()))?;
    // Whatever the umask, children must be able to enter.
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
    owner.map_or(Ok(()), |user| Ok(lchown(path, Some(user.uid), Some(user.gid))?))
}

/// A new file in place of any old one.
fn create(path: &Path, mode: u32, owner: Option<User>) -> Result<File> {
    remove(path)?;
    let file =
        File::create_new(path).with_context(|| format!("cannot create {}", path.display()))?;
    file.set_permissions(fs::Permissions::from_mode(mode))?;
    if let Some(user) = owner {
        fchown(&file, Some(user.uid), Some(user.gid))?;
    }
    Ok(file)
}

/// Writes `root/relative`, with the folders that it needs.
pub fn write(root: &Path, relative: &str, content: &[u8], owner: Option<User>) -> Result<PathBuf> {
    let path = inside(root, relative)?;
    create_dir(path.parent().unwrap_or(root), owner)?;
    create(&path, PLAIN, owner)?
        .write_all(content)
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Opens a regular file for reading.
pub fn open(path: &Path) -> Result<File> {
    let flags = rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK;
    let file = File::options()
        .read(true)
        .custom_flags(flags.bits() as i32)
        .open(path)
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(file.metadata()?.is_file(), "{} is not a regular file", path.display());
    Ok(file)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    open(path)?.read_to_end(&mut content)?;
    Ok(content)
}

pub fn make_executable(path: &Path) -> Result<()> {
    Ok(open(path)?.set_permissions(fs::Permissions::from_mode(EXECUTABLE))?)
}

pub fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Copies to a new file with the same modification time, on which make and restores rely.
pub fn copy(from: &Path, to: &Path, owner: Option<User>) -> Result<()> {
    let mut source = open(from)?;
    let metadata = source.metadata()?;
    let mut target = create(to, if is_executable(&metadata) { EXECUTABLE } else { PLAIN }, owner)?;
    io::copy(&mut source, &mut target).with_context(|| format!("cannot write {}", to.display()))?;
    Ok(target.set_modified(metadata.modified()?)?)
}

/// Copies what `keep` accepts into `to`, which may already hold files.
pub fn copy_tree(
    from: &Path,
    to: &Path,
    owner: Option<User>,
    keep: impl FnMut(&DirEntry) -> bool,
) -> Result<()> {
    mirror(from, to, owner, keep, |from, to| copy(from, to, owner))
}

/// Like [`copy_tree`], by hard links where that works. Its files may be replaced, but never written.
pub fn link_tree(from: &Path, to: &Path, keep: impl FnMut(&DirEntry) -> bool) -> Result<()> {
    mirror(from, to, None, keep, |from, to| {
        fs::hard_link(from, to).or_else(|_| copy(from, to, None))
    })
}

fn mirror(
    from: &Path,
    to: &Path,
    owner: Option<User>,
    keep: impl FnMut(&DirEntry) -> bool,
    place: impl Fn(&Path, &Path) -> Result<()>,
) -> Result<()> {
    create_dir(to, owner)?;
    for entry in walk(from, keep) {
        let (relative, entry) = entry?;
        let target = to.join(&relative);
        if target.is_symlink() {
            remove(&target)?;
        }
        if entry.file_type().is_dir() {
            create_dir(&target, owner)?;
        } else if entry.file_type().is_symlink() {
            remove(&target)?;
            symlink(fs::read_link(entry.path())?, &target)?;
        } else if entry.file_type().is_file() {
            place(entry.path(), &target)?;
        }
    }
    Ok(())
}

/// Removes a file, link or tree, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => super::removal::remove_tree(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
    .with_context(|| format!("cannot remove {}", path.display()))
}

pub fn tree_size(root: &Path) -> u64 {
    WalkDir::new(root)
        .into_iter()
        .filter_map(|entry| Some(entry.ok()?.metadata().ok()?.blocks() * 512))
        .sum()
}

/// Writes out the file system's dirty pages now, so that the kernel does not do it during a trial.
pub fn settle(path: &Path) -> Result<()> {
    Ok(rustix::fs::syncfs(File::open(path)?)?)
}

/// Readers see the old content or all of the new, also after a power cut.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || -> io::Result<()> {
        let mut file = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The text from `offset` on, or as much of its end as `limit` allows.
pub fn text_from(file: &File, offset: u64, limit: u64) -> String {
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let start = offset.max(length.saturating_sub(limit)).min(length);
    let mut bytes = vec![0; (length - start) as usize];
    let read = file.read_exact_at(&mut bytes, start);
    read.map(|()| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default()
}
