//! Sorts what was dropped on the form: a spec, the files that it names, and patches.

use crate::bundle::{self, SPEC, Upload};
use crate::draft::Draft;
use crate::paths;
use crate::places::Kind;
use patchbench_intake::{Entry, Error, patch, spec};
use patchbench_model::{Blob, Spec, limits};

impl Draft {
    /// Keeps all that it can use, and returns what is wrong with the rest.
    pub fn take(&mut self, dropped: Vec<Upload>) -> Vec<Error> {
        let (mut uploads, mut errors, mut bytes) = (Vec::new(), Vec::new(), 0);
        for upload in dropped {
            let members = bundle::unpack(upload).map_err(|error| errors.push(error));
            let members = members.unwrap_or_default();
            bytes += members.iter().map(|it| it.bytes.len()).sum::<usize>();
            uploads.extend(members);
            if bytes > limits::UNPACKED_BYTES || uploads.len() > limits::ARCHIVE_FILES {
                return vec![Error::new(format!(
                    "the files unpack to more than the limit of {} or {} files; leave some out",
                    limits::size(limits::UNPACKED_BYTES),
                    limits::ARCHIVE_FILES
                ))];
            }
        }
        let earlier = take_spec(&mut uploads).and_then(|toml| {
            let spec = read_spec(&toml).map_err(|error| errors.push(error));
            let earlier = self.load(spec.ok()?);
            self.expect_files(bundle::checksums(&toml.bytes));
            Some(earlier)
        });
        let others = self.place(uploads, earlier.is_some(), &mut errors);
        self.keep_variants(earlier.unwrap_or_default());
        self.add_patches(others, &mut errors);
        self.adopt_pasted();
        errors
    }

    /// Stores a file that was chosen beside the path that it is for.
    pub fn take_as(&mut self, path: &str, upload: Upload) {
        let mut path = paths::tidy(path);
        if let Some(place) = self.places().iter().find(|place| place.path == path) {
            if place.kind == Kind::Patches && !paths::split(&path).1.contains('.') {
                path += &format!("/{}", paths::split(&upload.path).1);
            }
            self.carried.checksums.remove(&path);
            self.carried.files.insert(path, Blob(upload.bytes));
            self.adopt_pasted();
        }
    }

    fn add_patches(&mut self, uploads: Vec<Upload>, errors: &mut Vec<Error>) {
        let mut patches = Vec::new();
        for Upload { path, bytes, .. } in uploads {
            let input = (path.clone(), Entry::File(bytes));
            match patch::series(std::slice::from_ref(&input)) {
                Ok(series) if !series.is_empty() => patches.push(input),
                // A series often comes with its cover letter.
                Ok(_) if path.contains("cover-letter") => {}
                Ok(_) => {
                    let has_spec = !self.carried.workloads.is_empty();
                    let more = if has_spec { ", and no workload names it" } else { "" };
                    let message = format!("there is no patch in this file{more}");
                    errors.push(Error::new(message).in_file(&path));
                }
                Err(error) => errors.push(error),
            }
        }
        match patch::series(&patches) {
            Ok(all) if all.len() >= limits::VARIANTS => {
                errors.push(too_many("variants", limits::VARIANTS))
            }
            Ok(all) => errors.extend(all.into_iter().filter_map(|it| self.add_series(it).err())),
            Err(error) => errors.push(error),
        }
    }
}

/// Planning refuses these too, but only after the form has made fields for them all.
fn read_spec(toml: &Upload) -> Result<Spec, Error> {
    let spec = spec::parse(&toml.path, &toml.bytes)?;
    if spec.variants.len() >= limits::VARIANTS {
        return Err(too_many("variants", limits::VARIANTS).in_file(&toml.path));
    }
    if spec.workloads.len() > limits::WORKLOADS {
        return Err(too_many("workloads", limits::WORKLOADS).in_file(&toml.path));
    }
    Ok(spec)
}

fn too_many(what: &str, limit: usize) -> Error {
    Error::new(format!("this is past the limit of {limit} {what}; leave some out"))
}

/// Takes the outermost spec out of a drop, and makes the others' paths relative to its folder.
fn take_spec(uploads: &mut Vec<Upload>) -> Option<Upload> {
    let rank = |it: &Upload| (paths::split(&it.path).1 != SPEC, it.path.matches('/').count());
    let specs = uploads.iter().enumerate().filter(|(_, upload)| upload.is_toml());
    let (index, _) = specs.min_by_key(|(_, upload)| rank(upload))?;
    let spec = uploads.remove(index);
    for upload in uploads {
        if let Some(inside) = paths::below(paths::split(&spec.path).0, &upload.path) {
            upload.path = inside.to_owned();
        }
    }
    Some(spec)
}
