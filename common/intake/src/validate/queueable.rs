//! What a plan may name when it runs on someone else's host.

use crate::Error;
use patchbench_model::{Plan, Source, Variant};

/// Refuses a plan that names a path, which would be a path on the agent.
pub fn check_queueable(plan: &Plan) -> Result<(), Error> {
    let base = match &plan.source {
        Source::Dir { .. } => Some("dir"),
        Source::Install { .. } => Some("install"),
        Source::Git { address: Some(address), .. } if !is_on_another_host(address) => Some("git"),
        Source::Tarball { address, .. } if !is_web(address) => Some("tarball"),
        _ => None,
    };
    let of_variant = |variant: &Variant| {
        let key = variant.install.as_ref().map(|_| "install");
        let key = key.or(variant.dir.as_ref().map(|_| "dir"))?;
        Some(format!("variants.{}.{key}", variant.name))
    };
    let key = base.map(|key| format!("base.{key}")).or(plan.variants.iter().find_map(of_variant));
    key.map_or(Ok(()), |key| {
        let message = format!(
            "a queued run cannot name a path on the agent, as {key} does; \
             use a release, or the URL of a repository or tarball"
        );
        Err(Error::new(message).at_key(key))
    })
}

pub fn is_web(address: &str) -> bool {
    address.starts_with("http://") || address.starts_with("https://")
}

/// Not `file://`, which git also takes for an address.
fn is_on_another_host(address: &str) -> bool {
    let is_url = is_web(address) || address.starts_with("git://") || address.starts_with("ssh://");
    // git's short form, user@host:path.
    let is_ssh = address.split_once(':').is_some_and(|(login, _)| {
        let plain = |c: char| c.is_ascii_alphanumeric() || "@.-_".contains(c);
        login.contains('@') && login.chars().all(plain) && !login.starts_with('-')
    });
    is_url || is_ssh
}

#[cfg(test)]
mod tests {
    use crate::{Entry, Reader, Selection, plan, spec};

    struct NoFiles;

    impl Reader for NoFiles {
        fn read(&self, path: &str) -> Result<Entry, String> {
            Err(path.into())
        }
    }

    #[test]
    fn a_variant_may_name_a_release_but_no_folder() {
        let check = |key: &str| {
            let text =
                format!("[base]\nrelease = 18\n[variants.v]\n{key}\n[[workloads]]\nuse = 'copy'");
            let spec = spec::parse("spec", text.as_bytes()).unwrap();
            super::check_queueable(&plan(&spec, &NoFiles, &Selection::default()).unwrap())
        };
        assert!(check("release = 17").is_ok());
        assert!(check("dir = 'pg'").unwrap_err().to_string().contains("variants.v.dir"));
    }
}
