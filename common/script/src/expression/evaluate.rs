//! Walks an expression.

use super::Expression;
use super::function::{Function, MOST_ARGUMENTS};
use crate::random::Random;
use crate::value::Value;
use crate::variables::{Names, Variables};

/// What one client's expressions read and change.
pub struct Scope {
    pub variables: Variables,
    pub random: Random,
}

impl Scope {
    pub fn evaluate(&mut self, expression: &Expression, names: &Names) -> Result<Value, String> {
        match expression {
            Expression::Constant(value) => Ok(*value),
            Expression::Variable(slot) => self.variables.value(*slot, names),
            Expression::Call(function, arguments) if arguments.len() <= 3 => {
                self.call::<3>(*function, arguments, names)
            }
            Expression::Call(function, arguments) => {
                self.call::<MOST_ARGUMENTS>(*function, arguments, names)
            }
            Expression::And(operands) => self.until(Value::Boolean(false), operands, names),
            Expression::Or(operands) => self.until(Value::Boolean(true), operands, names),
            Expression::Is(subject, value) => {
                Ok(Value::Boolean(self.evaluate(subject, names)? == *value))
            }
            Expression::Case(branches, otherwise) => {
                for [condition, result] in branches {
                    if self.evaluate(condition, names)?.is_true() {
                        return self.evaluate(result, names);
                    }
                }
                self.evaluate(otherwise, names)
            }
        }
    }

    fn call<const ROOM: usize>(
        &mut self,
        function: Function,
        arguments: &[Expression],
        names: &Names,
    ) -> Result<Value, String> {
        let values = &mut [Value::Null; ROOM][..arguments.len()];
        for (value, argument) in values.iter_mut().zip(arguments) {
            *value = self.evaluate(argument, names)?;
        }
        if values.contains(&Value::Null) {
            return Ok(Value::Null);
        }
        function.apply(values, &mut self.random)
    }

    /// Stops at `decisive` or, unlike SQL, at NULL: `NULL OR TRUE` is NULL in pgbench.
    fn until(
        &mut self,
        decisive: Value,
        operands: &[Expression; 2],
        names: &Names,
    ) -> Result<Value, String> {
        for operand in operands {
            let value = self.evaluate(operand, names)?;
            if value == Value::Null || value.boolean()? == decisive.is_true() {
                return Ok(value);
            }
        }
        Ok(Value::Boolean(!decisive.is_true()))
    }
}
