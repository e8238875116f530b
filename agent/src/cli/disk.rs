//! The files that a spec or a flag names.

use crate::os::fault::bad_input;
use patchbench_intake::{Entry, Reader};
use patchbench_model::{Blob, Files, limits};
use std::io::Read;
use std::path::{Path, PathBuf};

/// Reads paths relative to this folder.
pub struct Disk(pub PathBuf);

impl Reader for Disk {
    fn read(&self, path: &str) -> Result<Entry, String> {
        let path = crate::source::resolve(&self.0, path);
        if path.is_dir() {
            folder(&path).map(Entry::Folder)
        } else {
            file(&path, limits::UPLOAD_BYTES).map(Entry::File)
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, String> {
        let path = crate::source::resolve(&self.0, folder);
        let entries =
            path.read_dir().map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let files = entries.flatten().filter(|entry| entry.path().is_file());
        Ok(files.map(|entry| entry.file_name().to_string_lossy().into()).collect())
    }
}

/// A file that the user named; `-` is standard input.
pub fn read(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    file(if path == "-" { Path::new("/dev/stdin") } else { path }, limit).map_err(bad_input)
}

fn file(path: &Path, limit: usize) -> Result<Vec<u8>, String> {
    let mut content = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut content));
    match read.map_err(|error| {
        format!("cannot read {}: {error}{}", path.display(), suggestion(path).unwrap_or_default())
    })? {
        length if length > limit => Err(format!(
            "{} is larger than the limit of {}; check that it is the right file",
            path.display(),
            limits::size(limit)
        )),
        _ => Ok(content),
    }
}

/// For a file that is missing, the one beside it with the most similar name.
fn suggestion(path: &Path) -> Option<String> {
    let name = path.file_name().filter(|_| !path.exists())?.to_str()?;
    let beside = Path::new(".").join(path).parent()?.read_dir().ok()?;
    let names: Vec<_> =
        beside.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    let nearest = patchbench_intake::nearest(name, names.iter().map(String::as_str))?;
    Some(format!("; did you mean {nearest}?"))
}

fn folder(root: &Path) -> Result<Files, String> {
    let (mut files, mut size) = (Files::new(), 0);
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    for entry in walkdir::WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_visible)
    {
        let entry = entry.map_err(|error| error.to_string())?;
        if entry.file_type().is_file() {
            let content = file(entry.path(), limits::UPLOAD_BYTES)?;
            size += content.len();
            files.insert(
                entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().into(),
                Blob(content),
            );
        }
        if size > limits::UNPACKED_BYTES || files.len() > limits::ARCHIVE_FILES {
            let most = format!(
                "{} files or {}",
                limits::ARCHIVE_FILES,
                limits::size(limits::UNPACKED_BYTES)
            );
            return Err(format!(
                "the folder {} holds more than {most}; name a folder with just what the run needs",
                root.display()
            ));
        }
    }
    Ok(files)
}
