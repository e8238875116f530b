//! The link commands of the server and its loadable modules, as make printed them.

use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub const SERVER: &str = "postgres";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The file's name: [`SERVER`], or a module's.
    pub output: String,
    /// Where the command ran, relative to the tree.
    pub folder: PathBuf,
    /// Without `-o` and its argument.
    pub command: Vec<String>,
}

pub fn is_object(argument: &str) -> bool {
    argument.ends_with(".o") && !argument.starts_with('-')
}

/// Adds the links in `log`, in place of earlier ones of the same files.
pub fn update(links: &mut Vec<Link>, log: &str, tree: &Path) {
    let mut folder = PathBuf::new();
    for line in log.lines() {
        if let Some((_, entered)) = line.split_once(": Entering directory '") {
            folder = Path::new(entered.trim_end_matches('\''))
                .strip_prefix(tree)
                .unwrap_or(Path::new(""))
                .into();
        } else if let Some(link) = parse(line, &folder) {
            links.retain(|earlier| earlier.output != link.output);
            links.push(link);
        }
    }
}

fn parse(line: &str, folder: &Path) -> Option<Link> {
    let mut command =
        shlex::split(Some(line).filter(|line| line.contains(" -o ") && !line.contains(" -c "))?)?;
    let flag =
        command.iter().position(|word| word == "-o").filter(|flag| flag + 1 < command.len())?;
    let output = command.drain(flag..flag + 2).next_back()?;
    let is_wanted = (output == SERVER || output.ends_with(".so")) && !output.contains('/');
    (is_wanted && command.iter().any(|word| is_object(word))).then(|| Link {
        output,
        folder: folder.into(),
        command,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_server_and_modules_but_not_other_programs() {
        let log = "make[2]: Entering directory '/t/src/backend'\n\
                   gcc -O2 -c -o a.o a.c\n\
                   gcc -O2 a.o b.o -lm -o postgres\n\
                   make[2]: Entering directory '/t/src/bin/psql'\n\
                   gcc psql.o -o psql\n\
                   make[2]: Entering directory '/t/src/pl'\n\
                   gcc -shared -o pl.so old.o\n\
                   gcc -shared -o pl.so new.o\n";
        let mut links = Vec::new();
        update(&mut links, log, Path::new("/t"));
        let found: Vec<_> = links
            .iter()
            .map(|link| {
                format!("{} {}: {}", link.folder.display(), link.output, link.command.join(" "))
            })
            .collect();
        assert_eq!(
            found,
            ["src/backend postgres: gcc -O2 a.o b.o -lm", "src/pl pl.so: gcc -shared new.o"]
        );
    }
}
