//! A spec with its files as one archive, out of the form and back into it.

use crate::paths::{self, tidy};
use patchbench_intake::Error;
use patchbench_model::blob::sha256;
use patchbench_model::{Files, limits};
use std::collections::BTreeMap;
use std::io::{self, Read};

pub const SPEC: &str = "bench.toml";
const CHECKSUM: &str = "# file ";
/// In 2000. It is fixed so that one form always gives the same bytes.
const MODIFIED: u64 = 946_684_800;

pub struct Upload {
    pub path: String,
    pub bytes: Vec<u8>,
    /// It came with its folders, so its path says where it belongs.
    pub has_folder: bool,
}

impl Upload {
    pub fn new(path: &str, bytes: Vec<u8>) -> Self {
        let path = tidy(path);
        Self { has_folder: path.contains('/'), path, bytes }
    }

    /// Whether its own path shows it to be one of these.
    pub fn is_at(&self, paths: &[String]) -> bool {
        self.has_folder && paths.contains(&self.path)
    }

    pub fn is_toml(&self) -> bool {
        self.path.to_lowercase().ends_with(".toml")
    }
}

pub fn checksum(bytes: &[u8]) -> String {
    sha256(bytes)[..16].to_owned()
}

/// Those that [`pack`] wrote into a spec, by path.
pub fn checksums(toml: &[u8]) -> BTreeMap<String, String> {
    let text = String::from_utf8_lossy(toml);
    let listed = text.lines().filter_map(|line| line.strip_prefix(CHECKSUM)?.split_once(' '));
    let is_ours = |(sum, path): &(&str, &str)| {
        sum.len() == 16
            && u64::from_str_radix(sum, 16).is_ok()
            && !paths::parts(path).contains(&"..")
    };
    listed.filter(is_ours).map(|(sum, path)| (tidy(path), sum.to_owned())).collect()
}

pub fn pack(toml: &str, files: &Files) -> io::Result<Vec<u8>> {
    let mut toml = toml.to_owned();
    if !files.is_empty() {
        toml += "\n# By these checksums the dashboard's form tells files of one name apart.\n";
    }
    for (path, content) in files.iter().filter(|(path, _)| !path.contains(char::is_control)) {
        toml += &format!("{CHECKSUM}{} {path}\n", checksum(&content.0));
    }
    let mut archive = tar::Builder::new(Vec::new());
    let files = files.iter().map(|(name, content)| (&**name, &*content.0));
    for (name, bytes) in files.chain([(SPEC, toml.as_bytes())]) {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(MODIFIED);
        archive.append_data(&mut header, format!("bench/{name}"), bytes)?;
    }
    archive.into_inner()
}

/// The files of an archive that holds a spec. Any other upload stays as it is.
pub fn unpack(upload: Upload) -> Result<Vec<Upload>, Error> {
    let bytes = &upload.bytes[..];
    let members = match bytes {
        [0x1f, 0x8b, ..] => members(flate2::read::MultiGzDecoder::new(bytes)),
        [b'P', b'K', 3, 4, ..] if bytes.windows(SPEC.len()).any(|it| it == SPEC.as_bytes()) => {
            let message = "a spec is not read from a zip file; unpack it and drop the folder";
            return Err(Error::new(message).in_file(&upload.path));
        }
        _ => members(bytes),
    };
    // Whatever is wrong with it is reported when it is searched for patches.
    let members = members.ok().filter(|all| all.iter().any(|it| paths::split(&it.path).1 == SPEC));
    Ok(members.unwrap_or(vec![upload]))
}

fn members(tar: impl Read) -> io::Result<Vec<Upload>> {
    let mut archive = tar::Archive::new(tar.take(limits::UNPACKED_BYTES as u64));
    let mut members = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (path, mut bytes) =
            (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), Vec::new());
        let is_hidden = paths::parts(&path).iter().any(|part| part.starts_with('.'));
        if is_hidden || !entry.header().entry_type().is_file() {
            continue;
        }
        if entry.read_to_end(&mut bytes)? as u64 != entry.size()
            || members.len() >= limits::ARCHIVE_FILES
        {
            return Err(io::ErrorKind::InvalidData.into());
        }
        members.push(Upload { has_folder: true, ..Upload::new(&path, bytes) });
    }
    Ok(members)
}
