//! How a variant's code differs from the base's. Comments and spacing make no difference.

use super::outline::{Branch, Function, Outline};
use super::tokens::Token;
use super::unified;
use crate::source::Tree;
use crate::source::changes::{self, Changes};
use patchbench_model::reach::ChangedCode;
use similar::{Algorithm, DiffTag};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

/// After this, the rest of a function counts as changed.
const MOST_TIME_FOR_A_FUNCTION: Duration = Duration::from_secs(1);

/// Counting the lines of more C files would take minutes.
const MOST_FILES: usize = 200;

/// What a result keeps of one variant's diff.
const MOST_DIFF_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Difference {
    /// Every file that differs in any way.
    pub paths: Vec<String>,
    /// Those whose code differs.
    pub files: Vec<ChangedFile>,
    /// Why no file was searched for its functions, as a phrase.
    problem: Option<String>,
    hunks: BTreeMap<String, String>,
}

impl Difference {
    pub fn new(tree: &Tree, base: &Changes, variant: &Changes) -> Self {
        if variant.is_own_release {
            return Self { problem: Some("it is another release".into()), ..Self::default() };
        }
        let content = |changes: &Changes, path: &str| {
            let file = changes.files.get(path);
            file.map_or_else(|| changes::read(&tree.root, path), Clone::clone).map(|it| it.content)
        };
        let paths = BTreeSet::from_iter(base.files.keys().chain(variant.files.keys()));
        let paths = paths.into_iter().filter(|it| base.files.get(*it) != variant.files.get(*it));
        let paths: Vec<String> = paths.cloned().collect();
        let is_too_large =
            paths.iter().filter(|it| is_c(it) && affects_programs(it)).count() > MOST_FILES;
        let file = |path: &String| match content(variant, path) {
            Some(after) if !is_too_large => {
                ChangedFile::new(path, &content(base, path).unwrap_or_default(), &after)
            }
            _ => ChangedFile::unsearched(path),
        };
        let files = Vec::from_iter(paths.iter().map(file).filter(ChangedFile::changes_code));
        let (mut hunks, mut room) = (BTreeMap::new(), MOST_DIFF_BYTES);
        for ChangedFile { path, .. } in files.iter().filter(|file| file.is_searched) {
            let [before, after] = [base, variant].map(|it| content(it, path).unwrap_or_default());
            let text = unified::hunks(&before, &after);
            if let Some(left) = room.checked_sub(text.len()) {
                room = left;
                hunks.insert(path.clone(), text);
            }
        }
        let problem = is_too_large.then(|| format!("more than {MOST_FILES} C files changed"));
        Self { paths, files, problem, hunks }
    }

    /// What can be said of it before anything is compiled.
    pub fn without_counting(&self) -> ChangedCode {
        let mut changed = ChangedCode::default();
        (changed.files, changed.problem) = (self.paths.len(), self.problem.clone());
        changed.hunks = self.hunks.clone();
        if self.problem.is_none() {
            let others = self.files.iter().filter(|it| it.has_other_changes);
            changed.uncounted = others.map(|it| it.path.clone()).collect();
        }
        changed
    }

    /// The folders of `contrib/` whose code differs.
    pub fn contrib_modules(&self) -> impl Iterator<Item = &str> {
        self.files
            .iter()
            .filter_map(|it| Some(it.path.strip_prefix("contrib/")?.split_once('/')?.0))
    }
}

pub struct ChangedFile {
    pub path: String,
    /// It is C that the variant has, and was searched for changed functions.
    pub is_searched: bool,
    pub functions: Vec<EditedFunction>,
    /// Something changed that has no line to run, such as a struct, a macro or a catalog row.
    pub has_other_changes: bool,
    pub branches: Vec<Branch>,
}

/// A function as the variant has it.
pub struct EditedFunction {
    pub name: String,
    pub lines: Vec<Line>,
    pub hunks: Vec<Hunk>,
}

/// A line that holds a token.
pub struct Line {
    pub number: u32,
    /// Each token is followed by a space.
    pub text: String,
    /// The index of the line on which its statement begins. `if (a) b;` is one statement.
    pub statement: usize,
    /// The fewest open braces anywhere on it.
    pub depth: usize,
    pub depth_at_end: usize,
}

pub struct Hunk {
    /// Indexes into the function's lines. For a pure deletion, it is empty and gives the place.
    pub added: Range<usize>,
    pub deleted: Vec<Line>,
}

impl ChangedFile {
    fn unsearched(path: &str) -> Self {
        Self {
            path: path.into(),
            is_searched: false,
            functions: Vec::new(),
            has_other_changes: affects_programs(path),
            branches: Vec::new(),
        }
    }

    /// A new file is empty `before`.
    pub fn new(path: &str, before: &[u8], after: &[u8]) -> Self {
        let mut file = Self::unsearched(path);
        if !file.has_other_changes || !is_c(path) {
            return file;
        }
        let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
        let (mut old, new) = (Outline::new(path, &before), Outline::new(path, &after));
        let mut changed = Vec::new();
        for function in &new.functions {
            let is_same =
                |it: &Function| it.name == function.name && same(&it.tokens, &function.tokens);
            match old.functions.iter().position(is_same) {
                Some(index) => drop(old.functions.remove(index)),
                None => changed.push(function),
            }
        }
        for function in changed {
            let namesake = old.functions.iter().position(|it| it.name == function.name);
            let before = namesake.map(|index| old.functions.remove(index));
            file.functions.push(edits(before.as_ref(), function));
        }
        // A deleted function left no place to count at. The changes to its callers stand for it.
        let only_deletes = file.functions.is_empty() && !old.functions.is_empty();
        file.has_other_changes = only_deletes || !same(&old.definitions, &new.definitions);
        (file.is_searched, file.branches) = (true, new.branches);
        file
    }

    pub fn changes_code(&self) -> bool {
        self.has_other_changes || !self.functions.is_empty()
    }
}

fn is_c(path: &str) -> bool {
    [".c", ".h", ".cpp", ".y", ".l"].iter().any(|ending| path.ends_with(ending))
}

/// Documentation, tests, translations and tools are in nothing that a run measures.
pub fn affects_programs(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let folders = ["/expected/", "/sql/", "/specs/", "/t/", "/test/", "/po/"];
    let is_built = ["src/", "contrib/", "config", "GNUmakefile"];
    is_built.iter().any(|prefix| path.starts_with(prefix))
        && !folders.iter().any(|folder| path.contains(folder))
        && !["README", ".", "meson."].iter().any(|prefix| name.starts_with(prefix))
        && name != "typedefs.list"
}

fn same(these: &[Token], those: &[Token]) -> bool {
    these.iter().map(|it| &it.text).eq(those.iter().map(|it| &it.text))
}

fn edits(before: Option<&Function>, after: &Function) -> EditedFunction {
    let (old, new) = (before.map_or(Vec::new(), |it| lines(&it.tokens)), lines(&after.tokens));
    let [old_texts, new_texts] =
        [&old, &new].map(|lines| lines.iter().map(|it| it.text.clone()).collect::<Vec<_>>());
    let deadline = Some(Instant::now() + MOST_TIME_FOR_A_FUNCTION);
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_texts, &new_texts, deadline);
    let (mut old, mut hunks) = (old.into_iter(), Vec::new());
    for (tag, deleted, added) in operations.iter().map(|it| it.as_tag_tuple()) {
        let is_only_wrapped =
            old_texts[deleted.clone()].concat() == new_texts[added.clone()].concat();
        let deleted = old.by_ref().take(deleted.len()).collect();
        if tag != DiffTag::Equal && !is_only_wrapped {
            hunks.push(Hunk { added, deleted });
        }
    }
    EditedFunction { name: after.name.clone(), lines: new, hunks }
}

fn lines(tokens: &[Token]) -> Vec<Line> {
    let (mut depth, mut parentheses, mut statement) = (0usize, 0usize, None);
    let mut lines = Vec::new();
    for tokens in tokens.chunk_by(|token, next| token.line == next.line) {
        let index = lines.len();
        let mut line = Line {
            number: tokens[0].line,
            text: String::new(),
            statement: statement.unwrap_or(index),
            depth,
            depth_at_end: depth,
        };
        for token in tokens {
            line.text.extend([&token.text, " "]);
            match &*token.text {
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                _ => {}
            }
            if parentheses == 0 && matches!(&*token.text, ";" | "{" | "}") {
                statement = None;
            } else if token.directive().is_none() {
                statement.get_or_insert(index);
            }
            line.depth = line.depth.min(depth);
        }
        lines.push(Line { depth_at_end: depth, ..line });
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"#include "a.h"
#define SIZE 32 /* a guess */
struct pair { int a; };
static int first(int a);
static const struct pair table[] = { f(1) };
static int
first(int a)
{
#ifdef X
	if (a > '}') {
#else
	if (a) {
#endif
		puts("{ /* \"");
	}
	return a + 1;
}
static inline int second(void) { return 2; }
"#;

    /// The changed functions' names, and whether anything else changed.
    fn changes(path: &str, source: &str, old: &str, new: &str) -> (String, bool) {
        assert!(source.contains(old));
        let file =
            ChangedFile::new(path, source.as_bytes(), source.replacen(old, new, 1).as_bytes());
        (file.functions.iter().map(|it| it.name.as_str()).collect(), file.has_other_changes)
    }

    #[test]
    fn tells_functions_from_definitions_and_from_nothing() {
        for (old, new, function, other) in [
            ("a + 1", "a + 2", "first", false),
            ("return 2", "return 3", "second", false),
            ("/* \\\"", "/* x\\\"", "first", false),
            ("static inline int", "int", "second", false),
            ("SIZE 32", "SIZE 16", "", true),
            ("int a; }", "long a; }", "", true),
            ("f(1)", "f(2)", "", true),
            ("static inline int second(void) { return 2; }", "", "", true),
            ("a guess", "measured,\n twice", "", false),
            ("a + 1", "a\n\t\t+1 /* one */", "", false),
            ("a.h", "b.h", "", false),
            ("first(int a);", "first(int b);", "", false),
        ] {
            assert_eq!(changes("src/a.c", SOURCE, old, new), (function.into(), other), "{new}");
        }
    }

    #[test]
    fn a_grammars_action_is_named_for_its_rule() {
        let grammar =
            "%{\nint f(void) { return 1; }\n%}\n%%\nstmt: A '{' { $$ = 2; }\n| B { $$ = 3; };\n";
        assert_eq!(changes("src/gram.y", grammar, "= 3", "= 4"), ("stmt".into(), false));
        assert_eq!(changes("src/gram.y", grammar, "return 1", "return 0"), ("f".into(), false));
        assert_eq!(changes("src/gram.y", grammar, "| B", "| C"), (String::new(), true));
    }

    #[test]
    fn only_what_is_built_or_installed_is_code() {
        for path in ["doc/src/sgml/a.sgml", "src/test/regress/regress.c", "contrib/a/sql/a.sql"] {
            assert!(!ChangedFile::new(path, b"a", b"b").changes_code(), "{path}");
        }
        for path in ["src/include/catalog/pg_proc.dat", "contrib/a/a--1.0.sql", "configure"] {
            assert!(ChangedFile::new(path, b"a", b"b").has_other_changes, "{path}");
        }
    }
}
