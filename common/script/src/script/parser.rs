//! Turns commands into steps, and `\if` blocks into jumps.

use super::scanner::Scanner;
use super::{Action, CopyData, Sql, Step, Store, Template, copy, is_space};
use crate::SECOND;
use crate::error::ScriptError;
use crate::expression::{self, Expression};
use crate::value::Value;
use crate::variables::{Names, is_name, split_while};

pub fn parse(name: &str, text: &str, names: &mut Names) -> Result<Vec<Step>, ScriptError> {
    let mut parser = Parser {
        scanner: Scanner::new(text),
        names,
        line: 1,
        steps: Vec::new(),
        open_ifs: Vec::new(),
        follows_sql: false,
        first_shell: None,
    };
    let (outcome, script) = (parser.commands(), name.to_owned());
    match (outcome, parser.first_shell) {
        (Err(message), _) => Err(ScriptError::Invalid { script, line: parser.line, message }),
        (Ok(()), Some((line, command))) => Err(ScriptError::Unsupported { script, line, command }),
        (Ok(()), None) => Ok(parser.steps),
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    names: &'a mut Names,
    /// Of the command in hand.
    line: usize,
    steps: Vec<Step>,
    open_ifs: Vec<OpenIf>,
    follows_sql: bool,
    /// Parsing goes on past it, so that a script left to pgbench has its mistakes found early.
    first_shell: Option<(usize, String)>,
}

/// The steps of an `\if` block whose destinations are not known yet.
struct OpenIf {
    line: usize,
    /// `None` after `\else`.
    branch: Option<usize>,
    jumps_to_end: Vec<usize>,
}

impl Parser<'_> {
    fn commands(&mut self) -> Result<(), String> {
        loop {
            self.scanner.skip_blanks();
            if self.scanner.rest().is_empty() {
                break;
            }
            self.line = self.scanner.line;
            let is_sql = !self.scanner.at_backslash_command();
            if is_sql { self.sql() } else { self.backslash_command() }?;
            self.follows_sql = is_sql;
        }
        if let Some(open) = self.open_ifs.last() {
            self.line = open.line;
            return Err("this \\if never ends; add \\endif".into());
        }
        if self.steps.is_empty() && self.first_shell.is_none() {
            return Err("the script is empty; give it at least one command".into());
        }
        Ok(())
    }

    fn push(&mut self, action: Action) -> usize {
        self.steps.push(Step { line: self.line, action });
        self.steps.len() - 1
    }

    fn push_sql(&mut self, text: &str, copy: Option<CopyData>) {
        let template = Template::new(text, self.names);
        self.push(Action::Sql(Sql { template, store: None, copy }));
    }

    fn sql(&mut self) -> Result<(), String> {
        let command = self.scanner.sql().inspect_err(|_| self.line = self.scanner.line)?;
        let copy = copy::data_of(&command, &mut self.scanner)?;
        self.push_sql(&command.text, copy);
        Ok(())
    }

    fn backslash_command(&mut self) -> Result<(), String> {
        let text = self.scanner.backslash_command();
        let (word, rest) = first_word(&text);
        let command = word.to_ascii_lowercase();
        let arguments: Vec<_> = rest.split(is_space).filter(|word| !word.is_empty()).collect();
        match (command.as_str(), arguments.as_slice()) {
            ("set", _) => self.set(rest)?,
            ("sleep", _) => self.sleep(&arguments)?,
            ("if", _) => {
                let branch = Some(self.branch(rest)?);
                self.open_ifs.push(OpenIf { line: self.line, branch, jumps_to_end: Vec::new() });
            }
            ("elif", _) => self.alternative("elif", Some(rest))?,
            ("else", []) => self.alternative("else", None)?,
            ("endif", []) => {
                let open =
                    self.open_ifs.pop().ok_or("\\endif has no \\if; add one or remove it")?;
                open.jumps_to_end
                    .into_iter()
                    .chain(open.branch)
                    .for_each(|step| self.point_here(step));
            }
            ("gset" | "aset", [] | [_]) => self.store(&command, arguments.concat())?,
            ("gset" | "aset", _) => return Err(format!("\\{command} takes one prefix at most")),
            ("startpipeline", []) => _ = self.push(Action::StartPipeline),
            ("syncpipeline", []) => _ = self.push(Action::SyncPipeline),
            ("endpipeline", []) => _ = self.push(Action::EndPipeline),
            ("else" | "endif" | "startpipeline" | "syncpipeline" | "endpipeline", _) => {
                return Err(format!("\\{command} takes no argument; put it alone on its line"));
            }
            ("copy", _) => {
                let (sql, data) = copy::backslash_copy(rest, &mut self.scanner)?;
                self.push_sql(&sql, Some(data));
            }
            ("shell", [_, ..]) | ("setshell", [_, _, ..]) => {
                self.first_shell.get_or_insert((self.line, command));
            }
            ("shell" | "setshell", _) => return Err(format!("give \\{command} a program to run")),
            _ => {
                return Err(format!(
                    "\\{word:.40} is not a script command; use \\set, \\gset, \\aset, \\if, \
                     \\sleep, \\copy or \\startpipeline"
                ));
            }
        }
        Ok(())
    }

    fn set(&mut self, arguments: &str) -> Result<(), String> {
        let (name, expression) = first_word(arguments);
        if !is_name(name.as_bytes()) || expression.trim_matches(is_space).is_empty() {
            return Err("write `\\set name expression`, the name of letters, digits and _".into());
        }
        let action = Action::Set(self.names.add(name), expression::parse(expression, self.names)?);
        self.push(action);
        Ok(())
    }

    fn sleep(&mut self, arguments: &[&str]) -> Result<(), String> {
        const USAGE: &str = "write `\\sleep 10 ms`: a whole number or :variable, then us, ms or s";
        let (count, unit) = match *arguments {
            [count] if count.starts_with(':') => (count, ""),
            [joined] => split_while(joined, |byte| matches!(byte, b'0'..=b'9' | b'+' | b'-')),
            [count, unit] => (count, unit),
            _ => return Err(USAGE.into()),
        };
        let count = match count.strip_prefix(':') {
            Some(name) if is_name(name.as_bytes()) => Expression::Variable(self.names.add(name)),
            _ => Expression::Constant(Value::Integer(count.parse().map_err(|_| USAGE)?)),
        };
        let unit = match unit.to_ascii_lowercase().as_str() {
            "us" => SECOND / 1_000_000,
            "ms" => SECOND / 1000,
            "s" | "" => SECOND,
            _ => return Err(USAGE.into()),
        };
        self.push(Action::Sleep { count, unit });
        Ok(())
    }

    fn store(&mut self, command: &str, prefix: String) -> Result<(), String> {
        match self.steps.last_mut().map(|step| &mut step.action) {
            Some(Action::Sql(sql)) if self.follows_sql && sql.copy.is_none() => {
                sql.store = Some(Store { prefix, every_statement: command == "aset" });
                Ok(())
            }
            _ => Err(format!("\\{command} has no query; put it right after one")),
        }
    }

    fn branch(&mut self, condition: &str) -> Result<usize, String> {
        let condition = expression::parse(condition, self.names)?;
        Ok(self.push(Action::Branch { condition, otherwise: 0 }))
    }

    fn alternative(&mut self, command: &str, condition: Option<&str>) -> Result<(), String> {
        let open = self.open_ifs.pop();
        let mut open = open.ok_or_else(|| format!("\\{command} has no \\if; add one before it"))?;
        let previous = open.branch.ok_or_else(|| {
            format!("\\{command} comes after \\else, which must be the last branch")
        })?;
        open.jumps_to_end.push(self.push(Action::Jump(0)));
        self.point_here(previous);
        open.branch = condition.map(|condition| self.branch(condition)).transpose()?;
        self.open_ifs.push(open);
        Ok(())
    }

    /// Points a branch or jump at the step that comes next.
    fn point_here(&mut self, step: usize) {
        let next = self.steps.len();
        if let Action::Branch { otherwise: to, .. } | Action::Jump(to) =
            &mut self.steps[step].action
        {
            *to = next;
        }
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches(is_space);
    text.split_once(is_space).unwrap_or((text, ""))
}
