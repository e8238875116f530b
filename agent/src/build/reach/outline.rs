//! Finds a source file's functions and conditional parts, without preprocessing it.

use super::tokens::{self, Token};
use std::ops::Range;

#[derive(Default)]
pub struct Outline<'a> {
    pub functions: Vec<Function<'a>>,
    /// The tokens outside functions, less includes and prototypes, which change no program.
    pub definitions: Vec<Token<'a>>,
    pub branches: Vec<Branch>,
}

/// A function, or an action of a grammar or a scanner.
pub struct Function<'a> {
    pub name: String,
    pub tokens: Vec<Token<'a>>,
}

/// What lies between `#if` or `#else` and the next directive of that conditional.
#[derive(Clone)]
pub struct Branch {
    /// With the opening directive, and without the closing one.
    pub lines: Range<u32>,
    /// The directive that opens it or, for `#else`, the one before.
    pub condition: String,
    pub is_else: bool,
}

impl<'a> Outline<'a> {
    pub fn new(path: &str, source: &'a str) -> Self {
        let mut reader = Reader {
            has_actions: path.ends_with(".y") || path.ends_with(".l"),
            rule: "yylex".into(),
            ..Reader::default()
        };
        tokens::split(source).into_iter().for_each(|token| reader.read(token));
        reader.outline.definitions.append(&mut reader.item);
        reader.outline
    }

    /// Each macro's name, and all that follows `#define`.
    pub fn macros(&self) -> impl Iterator<Item = (&str, &str)> {
        let directives = self.definitions.iter().filter_map(Token::directive);
        let definitions = directives.filter(|(keyword, _)| *keyword == "define");
        definitions.filter_map(|(_, text)| Some((tokens::words(text).next()?, text)))
    }
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    braces: usize,
    parentheses: usize,
}

#[derive(Default)]
struct Reader<'a> {
    outline: Outline<'a>,
    has_actions: bool,
    /// The name of the grammar's current rule.
    rule: String,
    /// The tokens of the declaration or function that is being read.
    item: Vec<Token<'a>>,
    /// The last word before a parenthesis at the item's top level.
    callee: Option<String>,
    /// It is set from a function's opening brace on.
    function: Option<String>,
    nesting: Nesting,
    /// The open branches, each with the nesting at its `#if`.
    open: Vec<(Branch, Nesting)>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, token: Token<'a>) {
        if let Some((keyword, _)) = token.directive() {
            self.follow_conditional(keyword, &token);
            match (self.item.is_empty(), keyword) {
                (true, "include") => {}
                (true, _) => self.outline.definitions.push(token),
                (false, _) => self.item.push(token),
            }
            return;
        }
        let Nesting { braces, parentheses } = self.nesting;
        let is_top = braces == 0 && parentheses == 0;
        let previous = self.item.last().map_or("", |it| &it.text);
        let word_before =
            || self.item.last().filter(|it| it.is_word()).map(|_| previous.to_owned());
        let mut ends_item = false;
        match &*token.text {
            "(" => {
                if is_top {
                    self.callee = word_before();
                }
                self.nesting.parentheses += 1;
            }
            ")" => self.nesting.parentheses = parentheses.saturating_sub(1),
            ":" if is_top && self.has_actions => {
                self.rule = word_before().unwrap_or_else(|| self.rule.clone());
            }
            // `extern "C" {` and a grammar's `%{` hold whole functions.
            "{" if braces == 0 && matches!(previous, "\"C\"" | "%") => ends_item = true,
            "{" => {
                if braces == 0 {
                    self.begin_block();
                }
                self.nesting.braces += 1;
            }
            "}" => {
                self.nesting.braces = braces.saturating_sub(1);
                ends_item = braces == 0 || (braces == 1 && self.function.is_some());
            }
            ";" => ends_item = is_top,
            _ => {}
        }
        self.item.push(token);
        if ends_item {
            self.end_item();
        }
    }

    fn begin_block(&mut self) {
        let last = self.item.iter().rfind(|it| it.directive().is_none());
        if last.is_some_and(|it| it.text == ")") && !self.is_assignment() {
            self.function = self.callee.take();
        }
        if self.function.is_none() && self.has_actions {
            self.outline.definitions.append(&mut self.item);
            self.function = Some(self.rule.clone());
        }
    }

    fn is_assignment(&self) -> bool {
        self.item.iter().any(|it| it.text == "=")
    }

    /// A pointer to a function has no word before its last parenthesis, and a call of a macro has
    /// no type before its name.
    fn is_prototype(&self) -> bool {
        let [first, .., last, _] = &self.item[..] else { return false };
        let has_type = self.callee.as_ref().is_some_and(|name| first.text != **name);
        has_type && last.text == ")" && first.text != "typedef" && !self.is_assignment()
    }

    fn end_item(&mut self) {
        let is_prototype = self.is_prototype();
        let mut tokens = std::mem::take(&mut self.item);
        match self.function.take() {
            Some(name) => self.outline.functions.push(Function { name, tokens }),
            None if is_prototype => {}
            None => self.outline.definitions.append(&mut tokens),
        }
        (self.callee, self.nesting) = (None, Nesting::default());
    }

    fn follow_conditional(&mut self, keyword: &str, token: &Token) {
        let opened = |condition: &str| Branch {
            lines: token.line..u32::MAX,
            condition: condition.into(),
            is_else: keyword == "else",
        };
        if keyword.starts_with("if") {
            self.open.push((opened(&token.text), self.nesting));
        } else if (keyword.starts_with("el") || keyword == "endif")
            && let Some((mut branch, nesting)) = self.open.pop()
        {
            if keyword != "endif" {
                let condition = if keyword == "else" { &branch.condition } else { &*token.text };
                self.open.push((opened(condition), nesting));
                // Both branches may open the same block.
                self.nesting = nesting;
            }
            // The preprocessor moves a macro's arguments to its first line, so a branch among
            // them would seem to be left out.
            if nesting.parentheses == 0 {
                branch.lines.end = token.line;
                self.outline.branches.push(branch);
            }
        }
    }
}
