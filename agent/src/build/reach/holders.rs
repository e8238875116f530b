//! Finds the objects that hold a changed file's code, and the programs that hold an object.

use super::difference::ChangedFile;
use super::outline::Outline;
use super::tokens::words;
use crate::build::commands::{Command, Commands, Compile, is_object};
use crate::os::files;
use crate::os::launcher::Launcher;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

/// Beyond this many functions and macros, all includers of a header count as their users.
const MOST_NAMES: usize = 1000;

/// A built tree's objects, each with what it was compiled from.
pub struct Objects<'a> {
    tree: &'a Path,
    launcher: &'a Launcher,
    pub all: Vec<Object<'a>>,
}

pub struct Object<'a> {
    /// Like all paths here, it is relative to the tree.
    pub path: &'a Path,
    pub compile: &'a Compile,
    source: Option<PathBuf>,
}

impl<'a> Objects<'a> {
    pub fn new(launcher: &'a Launcher, tree: &'a Path, commands: &'a Commands) -> Self {
        let object = |(path, compile): (&'a PathBuf, &'a Compile)| Object {
            path,
            compile,
            source: resolve(tree, compile, &compile.source),
        };
        Self { tree, launcher, all: commands.compiles.iter().map(object).collect() }
    }

    fn matching(&self, test: impl Fn(&Object) -> bool) -> Vec<usize> {
        (0..self.all.len()).filter(|index| test(&self.all[*index])).collect()
    }

    /// The objects that are compiled from this file, or from the C that it is turned into.
    pub fn compiled_from(&self, path: &str) -> Vec<usize> {
        let source = compiled_as(path);
        self.matching(|object| object.source.as_ref() == Some(&source))
    }

    /// The objects that include this file, with the twins that are compiled from their sources.
    pub fn including(&self, path: &str) -> Vec<usize> {
        let included = compiled_as(path);
        let name = included.file_name().unwrap_or_default().to_string_lossy();
        let includes = |Object { compile, .. }: &&Object| {
            let list = compile.dependencies.as_ref().map(|it| compile.command.folder.join(it));
            let list = list.map(|it| self.text(&it)).unwrap_or_default();
            let named = list.split_ascii_whitespace().filter(|it| it.ends_with(&*name));
            named.filter_map(|it| resolve(self.tree, compile, it)).any(|it| it == included)
        };
        let sources: BTreeSet<_> = self.all.iter().filter(includes).map(|it| &it.source).collect();
        self.matching(|object| sources.contains(&object.source))
    }

    /// The objects in which an included file's changed functions may be inlined, the server's first.
    pub fn using(&self, file: &ChangedFile, includers: &[usize]) -> Result<Vec<usize>> {
        let mut users = match self.find_users(file, includers)? {
            users if users.is_empty() => includers.iter().take(1).copied().collect(),
            users => Vec::from_iter(users),
        };
        users.sort_by_key(|index| !self.all[*index].path.starts_with("src/backend"));
        Ok(users)
    }

    /// Follows the functions' names through other headers' functions and macros to the sources.
    fn find_users(&self, file: &ChangedFile, includers: &[usize]) -> Result<BTreeSet<usize>> {
        let mut names: BTreeSet<String> = file.functions.iter().map(|it| it.name.clone()).collect();
        let (mut fresh, mut sources) = (names.clone(), BTreeSet::new());
        let mut templates = BTreeSet::new();
        while !fresh.is_empty() {
            if names.len() > MOST_NAMES || !file.path.ends_with(".h") {
                return Ok(includers.iter().copied().collect());
            }
            let mut found = BTreeSet::new();
            for path in self.files_naming(&fresh)? {
                let is_source = !self.compiled_from(&path).is_empty();
                match (is_source, path.ends_with(".h")) {
                    (true, _) => drop(sources.insert(PathBuf::from(path))),
                    (false, true) => match names_using(&path, &self.text(path.as_ref()), &fresh) {
                        Some(users) => found.extend(users),
                        None => drop(templates.insert(path)),
                    },
                    (false, false) => drop(templates.insert(path)),
                }
            }
            fresh = &found - &names;
            names.extend(found);
        }
        let mut users =
            self.matching(|it| it.source.as_ref().is_some_and(|it| sources.contains(it)));
        users.extend(templates.iter().flat_map(|template| self.including(template)));
        let may_include = |index: &usize| {
            includers.contains(index) || self.all[*index].compile.dependencies.is_none()
        };
        Ok(users.into_iter().filter(may_include).collect())
    }

    fn files_naming(&self, names: &BTreeSet<String>) -> Result<Vec<String>> {
        let grep = self.launcher.subject("grep", self.tree).reads(self.tree);
        let grep = grep.args(["-rlwF", "--include=*.[ch]", "--include=*.cpp"]);
        let found = grep.args(names.iter().flat_map(|name| ["-e", name])).finish()?;
        ensure!(matches!(found.status.code(), Some(0 | 1)), "cannot search the source");
        Ok(found.output.lines().map(String::from).collect())
    }

    fn text(&self, path: &Path) -> String {
        let content = files::inside(self.tree, path).and_then(|path| files::read(&path));
        String::from_utf8_lossy(&content.unwrap_or_default()).into_owned()
    }
}

/// The header's functions and macros that name one of `names`. There is no answer for a template
/// such as `simplehash.h`, since each includer gives its functions other names.
fn names_using(path: &str, header: &str, names: &BTreeSet<String>) -> Option<Vec<String>> {
    let outline = Outline::new(path, header);
    let macros = outline.macros().filter(|(_, text)| words(text).any(|it| names.contains(it)));
    let mut users: Vec<String> = macros.map(|(name, _)| name.into()).collect();
    for function in &outline.functions {
        if function.tokens.iter().any(|token| names.contains(&*token.text)) {
            if outline.macros().any(|(name, _)| name == function.name) {
                return None;
            }
            users.push(function.name.clone());
        }
    }
    Some(users)
}

fn compiled_as(path: &str) -> PathBuf {
    let is_generator_input = path.ends_with(".y") || path.ends_with(".l");
    if is_generator_input { Path::new(path).with_extension("c") } else { path.into() }
}

/// The file that the compiler means by `name`. Some programs compile links to the server's sources.
pub fn resolve(tree: &Path, compile: &Compile, name: &str) -> Option<PathBuf> {
    let path = tree.join(&compile.command.folder).join(name).canonicalize().ok()?;
    Some(path.strip_prefix(tree).ok()?.into())
}

/// Whether the command names this object or archive.
pub fn takes(command: &Command, input: &Path) -> bool {
    let name = input.file_name().unwrap_or_default().to_string_lossy();
    let library = name.strip_prefix("lib").and_then(|it| it.strip_suffix(".a"));
    command.words.iter().any(|word| match word.strip_prefix("-l") {
        Some(named) => library == Some(named),
        None if word.ends_with(&*name) && (is_object(word) || library.is_some()) => {
            normalized(&command.folder.join(word)) == input
        }
        None => false,
    })
}

fn normalized(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, part| {
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
        path
    })
}
