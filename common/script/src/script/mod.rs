//! A pgbench script, parsed into a flat list of steps.

mod carried;
mod copy;
mod parser;
mod scanner;
mod template;

pub use carried::carry_variables;
pub use copy::CopyData;
pub use template::Template;

use crate::Nanos;
use crate::error::ScriptError;
use crate::expression::Expression;
use crate::variables::{Names, Slot};
use patchbench_model::limits;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Script {
    name: String,
    text: Arc<str>,
    prefix: Option<Arc<str>>,
    copies: bool,
    sleeps: bool,
    pipeline: bool,
}

impl Script {
    /// `name` is what errors and answers call the script.
    pub fn parse(name: &str, text: &str) -> Result<Script, ScriptError> {
        let steps = compile(name, text, &mut Names::default())?;
        let has = |wanted: fn(&Action) -> bool| steps.iter().any(|step| wanted(&step.action));
        Ok(Self {
            name: name.into(),
            pipeline: has(|action| matches!(action, Action::StartPipeline)),
            text: text.into(),
            prefix: None,
            copies: has(|action| matches!(action, Action::Sql(sql) if sql.copy.is_some())),
            sleeps: has(|action| matches!(action, Action::Sleep { .. })),
        })
    }

    /// With `prefix`, such as `EXPLAIN `, before its last statement that does not just clean up.
    pub fn prefixed(&self, prefix: &str) -> Script {
        Self { prefix: Some(prefix.into()), ..self.clone() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether COPY data passes through the client, either way. The real pgbench cannot do that.
    pub fn copies_from_client(&self) -> bool {
        self.copies
    }

    pub fn has_pipeline(&self) -> bool {
        self.pipeline
    }

    pub fn sleeps(&self) -> bool {
        self.sleeps
    }

    /// Whether a transaction may read a variable that an earlier one set, as a counter does.
    pub fn carries_variables(&self) -> bool {
        carry_variables([self])
    }

    /// The scripts of one load share their variables, so their slots come from the same `names`.
    pub fn steps(&self, names: &mut Names) -> Vec<Step> {
        let mut steps =
            compile(&self.name, &self.text, names).expect("the same text was parsed before");
        let last = steps.iter_mut().rev().find_map(|step| match &mut step.action {
            Action::Sql(sql) if !cleans_up(&sql.template.parameterized) => Some(&mut sql.template),
            _ => None,
        });
        if let Some((template, prefix)) = last.zip(self.prefix.as_ref()) {
            template.prepend(prefix);
        }
        steps
    }
}

fn compile(name: &str, text: &str, names: &mut Names) -> Result<Vec<Step>, ScriptError> {
    let invalid = |line, message| Err(ScriptError::Invalid { script: name.into(), line, message });
    if text.len() > limits::SCRIPT_BYTES {
        let limit = limits::size(limits::SCRIPT_BYTES);
        return invalid(1, format!("a script may have {limit}; move its data to a \\copy file"));
    }
    if let Some(line) = text.lines().position(|line| line.contains('\0')) {
        return invalid(line + 1, "this is a NUL byte; save the script as UTF-8 text".into());
    }
    parser::parse(name, text.strip_prefix('\u{feff}').unwrap_or(text), names)
}

fn cleans_up(sql: &str) -> bool {
    let command = sql.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let commands = ["abort", "commit", "deallocate", "discard", "drop", "end", "reset", "rollback"];
    commands.iter().any(|known| command.eq_ignore_ascii_case(known))
}

pub fn is_space(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\x0b'
}

#[derive(Debug)]
pub struct Step {
    pub line: usize,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    Sql(Sql),
    Set(Slot, Expression),
    Sleep {
        count: Expression,
        unit: Nanos,
    },
    /// Goes on at step `otherwise` unless the condition holds.
    Branch {
        condition: Expression,
        otherwise: usize,
    },
    Jump(usize),
    StartPipeline,
    SyncPipeline,
    EndPipeline,
}

/// One message to the node; `\;` puts several statements in it.
#[derive(Debug)]
pub struct Sql {
    pub template: Template,
    pub store: Option<Store>,
    pub copy: Option<CopyData>,
}

/// A `\gset` or `\aset`.
#[derive(Debug)]
pub struct Store {
    pub prefix: String,
    /// `\aset` takes the last row of every statement; `\gset` the only row of the last.
    pub every_statement: bool,
}
