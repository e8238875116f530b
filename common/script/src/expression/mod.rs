//! The expressions of `\set`, `\if` and `\elif`.

mod evaluate;
mod function;
mod parse;
mod tokens;

pub use evaluate::Scope;
pub use parse::parse;

use crate::value::Value;
use crate::variables::Slot;
use function::Function;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Constant(Value),
    Variable(Slot),
    /// Evaluates every argument, and is NULL if one of them is.
    Call(Function, Vec<Expression>),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
    Is(Box<Expression>, Value),
    /// Conditions with their results, then the `ELSE`.
    Case(Vec<[Expression; 2]>, Box<Expression>),
}

impl Expression {
    /// The variables that it may read.
    pub fn slots(&self) -> Vec<Slot> {
        let parts: Vec<&Self> = match self {
            Self::Constant(_) => Vec::new(),
            Self::Variable(slot) => return vec![*slot],
            Self::Call(_, arguments) => arguments.iter().collect(),
            Self::And(operands) | Self::Or(operands) => operands.iter().collect(),
            Self::Is(subject, _) => vec![subject],
            Self::Case(branches, otherwise) => {
                branches.iter().flatten().chain([&**otherwise]).collect()
            }
        };
        parts.into_iter().flat_map(Self::slots).collect()
    }
}
