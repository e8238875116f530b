//! The commands that made a build's objects, archives and programs, as make printed them.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Each is found by the path of what it makes, relative to the tree.
#[derive(Default, Serialize, Deserialize)]
pub struct Commands {
    pub compiles: BTreeMap<PathBuf, Compile>,
    pub archives: BTreeMap<PathBuf, Command>,
    /// Programs, modules and shared libraries.
    pub links: BTreeMap<PathBuf, Command>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Command {
    /// Where it ran, relative to the tree.
    pub folder: PathBuf,
    /// They lack the output's name, and the `-o` before it.
    pub words: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Compile {
    /// The compiler and its flags, less those that name files to write.
    pub command: Command,
    pub source: String,
    /// The file that lists what the source includes. Without it, make misses a changed header.
    pub dependencies: Option<String>,
}

pub fn is_object(word: &str) -> bool {
    word.ends_with(".o") && !word.starts_with('-')
}

impl Commands {
    /// Adds the commands in `log`, in place of earlier ones that made the same files.
    pub fn update(&mut self, log: &str, tree: &Path) {
        let mut folder = Path::new("");
        for line in log.lines() {
            if let Some((_, entered)) = line.split_once(": Entering directory '") {
                let entered = Path::new(entered.trim_end_matches('\''));
                folder = entered.strip_prefix(tree).unwrap_or(Path::new(""));
            } else if let Some(words) = line.contains(".o").then(|| shlex::split(line)).flatten() {
                self.add(folder, words);
            }
        }
    }

    fn add(&mut self, folder: &Path, mut words: Vec<String>) -> Option<()> {
        let command = |words| Command { folder: folder.into(), words };
        if words.first()?.ends_with("ar") && words.get(2)?.ends_with(".a") {
            self.archives.insert(folder.join(words.remove(2)), command(words));
            return Some(());
        }
        let output = take_value(&mut words, "-o")?;
        if is_object(&output) && words.iter().any(|word| word == "-c") {
            let dependencies = take_value(&mut words, "-MF");
            words.retain(|word| !["-c", "-MMD", "-MP"].contains(&word.as_str()));
            let source = words.iter().rposition(|it| it.ends_with(".c") || it.ends_with(".cpp"))?;
            let source = words.remove(source);
            let compile = Compile { command: command(words), source, dependencies };
            self.compiles.insert(folder.join(output), compile);
        } else if !output.contains('/') && words.iter().any(|word| is_object(word)) {
            self.links.insert(folder.join(output), command(words));
        }
        Some(())
    }

    /// The folders of `tree` that hold what the commands made, with their parents.
    pub fn folders_in(&self, tree: &Path) -> BTreeSet<PathBuf> {
        let outputs = self.compiles.keys().chain(self.archives.keys()).chain(self.links.keys());
        outputs.flat_map(|it| it.ancestors().skip(1)).map(|folder| tree.join(folder)).collect()
    }

    /// Forgets what the tree no longer holds, such as the object of a source that a patch dropped.
    pub fn retain_existing(&mut self, tree: &Path) {
        self.compiles.retain(|output, _| tree.join(output).is_file());
        self.archives.retain(|output, _| tree.join(output).is_file());
        self.links.retain(|output, _| tree.join(output).is_file());
    }
}

/// Removes a flag and the word after it, and returns that word.
fn take_value(words: &mut Vec<String>, flag: &str) -> Option<String> {
    let at = words.iter().position(|word| word == flag).filter(|at| at + 1 < words.len())?;
    words.drain(at..at + 2).next_back()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_latest_command_of_each_object_archive_and_program() {
        let log = "make[2]: Entering directory '/t/src/common'\n\
                   gcc -O2 -DA=\\\"b\\\" -c -o a.o a.c -MMD -MP -MF .deps/a.Po\n\
                   gcc -O2 -c a.c -o a_srv.o\n\
                   ar crs liba.a a.o\n\
                   make[2]: Entering directory '/t/src/bin/psql'\n\
                   gcc old.o -o psql\n\
                   gcc psql.o -la -o psql\n";
        let mut commands = Commands::default();
        commands.update(log, Path::new("/t"));
        let compile = |object: &str| {
            let it = &commands.compiles[&Path::new("src/common").join(object)];
            (it.command.words.join(" "), it.source.as_str(), it.dependencies.as_deref())
        };
        assert_eq!(compile("a.o"), ("gcc -O2 -DA=\"b\"".into(), "a.c", Some(".deps/a.Po")));
        assert_eq!(compile("a_srv.o"), ("gcc -O2".into(), "a.c", None));
        assert_eq!(commands.archives[Path::new("src/common/liba.a")].words, ["ar", "crs", "a.o"]);
        assert_eq!(commands.links[Path::new("src/bin/psql/psql")].words, ["gcc", "psql.o", "-la"]);
    }
}
