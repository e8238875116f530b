//! A precedence-climbing parser for pgbench's expressions.

use super::Expression;
use super::function::{Arithmetic, Comparison, Function};
use super::tokens::{self, Kind, Token};
use crate::value::Value;
use crate::variables::Names;
use patchbench_model::limits::EXPRESSION_DEPTH;

/// From the loosest binding to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Whole,
    Or,
    And,
    Not,
    Is,
    Comparison,
    Bits,
    Sum,
    Product,
    Sign,
}

enum Infix {
    Or,
    And,
    Is,
    Call(Function),
    /// pgbench evaluates `a > b` as `b < a`, which shows in the order of random draws.
    Swapped(Function),
}

/// An expression with its height, which bounds the recursion that evaluates it.
type Tree = (Expression, usize);
type Parsed = Result<Tree, String>;

pub fn parse(text: &str, names: &mut Names) -> Result<Expression, String> {
    let (next, rest) = tokens::first(text);
    let mut parser = Parser { next, rest, names, nesting: 0 };
    let (expression, _) = parser.tighter_than(Level::Whole)?;
    match parser.next.kind {
        Kind::End => Ok(expression),
        _ => Err(parser.expected("an operator or the end of the line")),
    }
}

struct Parser<'a> {
    next: Token<'a>,
    rest: &'a str,
    names: &'a mut Names,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> Token<'a> {
        let taken = self.next;
        (self.next, self.rest) = tokens::first(self.rest);
        taken
    }

    fn accept(&mut self, word: &str) -> bool {
        self.next.is(word) && self.take().is(word)
    }

    fn require(&mut self, word: &str) -> Result<(), String> {
        if self.accept(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.next.kind {
            Kind::End => format!("expected {what}; to continue on the next line, end this with \\"),
            _ => format!("expected {what}, not `{:.40}`", self.next.text),
        }
    }

    fn tighter_than(&mut self, floor: Level) -> Parsed {
        self.nesting = within_limit(self.nesting + 1)?;
        let mut left = self.operand()?;
        while let Some((level, operator)) = infix(self.next).filter(|(level, _)| *level > floor) {
            left = self.operation(left, level, operator)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operation(&mut self, left: Tree, level: Level, operator: Infix) -> Parsed {
        let word = self.take();
        let logic = |build: fn(Box<[Expression; 2]>) -> Expression, left: Tree, right: Tree| {
            Ok((build(Box::new([left.0, right.0])), within_limit(left.1.max(right.1) + 1)?))
        };
        let tree = match operator {
            Infix::Is => return self.test(left, word),
            Infix::Or => logic(Expression::Or, left, self.tighter_than(level)?),
            Infix::And => logic(Expression::And, left, self.tighter_than(level)?),
            Infix::Call(function) => call(function, vec![left, self.tighter_than(level)?]),
            Infix::Swapped(function) => call(function, vec![self.tighter_than(level)?, left]),
        };
        if level == Level::Comparison && infix(self.next).is_some_and(|(next, _)| next == level) {
            return Err("comparisons do not chain; join them with AND".into());
        }
        tree
    }

    /// What follows `IS`, `ISNULL` or `NOTNULL`.
    fn test(&mut self, (subject, height): Tree, word: Token) -> Parsed {
        let (negated, value) = if word.is("is") {
            let negated = self.accept("not");
            (negated, self.literal().ok_or_else(|| self.expected("NULL, TRUE or FALSE"))?)
        } else {
            (word.is("notnull"), Value::Null)
        };
        let test = (Expression::Is(Box::new(subject), value), within_limit(height + 1)?);
        if negated { call(Function::Not, vec![test]) } else { Ok(test) }
    }

    fn literal(&mut self) -> Option<Value> {
        let (yes, no) = (Value::Boolean(true), Value::Boolean(false));
        let literals = [("null", Value::Null), ("true", yes), ("false", no)];
        literals.into_iter().find(|(word, _)| self.accept(word)).map(|(_, value)| value)
    }

    fn operand(&mut self) -> Parsed {
        if let Some(value) = self.literal() {
            Ok(constant(value))
        } else if self.next.kind == Kind::Number {
            number(self.take().text).map(constant)
        } else if self.next.kind == Kind::Variable {
            let name = &self.take().text[1..];
            Ok(self.variable(name))
        } else if self.accept("(") {
            let inner = self.tighter_than(Level::Whole)?;
            self.require(")").map(|()| inner)
        } else if self.accept("+") {
            self.tighter_than(Level::Sign)
        } else if self.accept("-") {
            self.negation()
        } else if self.accept("~") {
            let ones = constant(Value::Integer(-1));
            call(Function::BitXor, vec![ones, self.tighter_than(Level::Bits)?])
        } else if self.accept("not") {
            call(Function::Not, vec![self.tighter_than(Level::Not)?])
        } else if self.accept("case") {
            self.case()
        } else {
            self.function()
        }
    }

    fn variable(&mut self, name: &str) -> Tree {
        (Expression::Variable(self.names.add(name)), 1)
    }

    fn negation(&mut self) -> Parsed {
        // The one integer whose magnitude is not an integer.
        if self.accept("9223372036854775808") {
            return Ok(constant(Value::Integer(i64::MIN)));
        }
        let operands = vec![constant(Value::Integer(0)), self.tighter_than(Level::Sign)?];
        call(Function::Arithmetic(Arithmetic::Subtract), operands)
    }

    fn case(&mut self) -> Parsed {
        let (mut branches, mut height) = (Vec::new(), 0);
        while branches.is_empty() || self.next.is("when") {
            self.require("WHEN")?;
            let condition = self.tighter_than(Level::Whole)?;
            self.require("THEN")?;
            let result = self.tighter_than(Level::Whole)?;
            height = height.max(condition.1).max(result.1);
            branches.push([condition.0, result.0]);
        }
        let otherwise = match self.accept("else") {
            true => self.tighter_than(Level::Whole)?,
            false => constant(Value::Null),
        };
        self.require("END")?;
        let height = within_limit(height.max(otherwise.1) + 1)?;
        Ok((Expression::Case(branches, Box::new(otherwise.0)), height))
    }

    fn function(&mut self) -> Parsed {
        let name = self.next.text;
        let Some((function, counts)) = Function::named(name) else {
            return Err(self.expected("a number, a :variable or one of pgbench's functions"));
        };
        self.take();
        self.require("(")?;
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() && !self.accept(",") {
                return Err(self.expected("`,` or `)`"));
            }
            arguments.push(self.tighter_than(Level::Whole)?);
        }
        if !counts.contains(&arguments.len()) {
            let (least, most) = counts.into_inner();
            let wanted =
                if least == most { format!("{most}") } else { format!("{least} to {most}") };
            return Err(format!("{name}() takes {wanted} argument(s), not {}", arguments.len()));
        }
        if function.takes_seed() && arguments.len() < *counts.end() {
            arguments.push(self.variable("default_seed"));
        }
        call(function, arguments)
    }
}

fn infix(token: Token) -> Option<(Level, Infix)> {
    let arithmetic = |operator| Infix::Call(Function::Arithmetic(operator));
    let compare = Function::Compare;
    Some(match token.text.to_ascii_lowercase().as_str() {
        "or" => (Level::Or, Infix::Or),
        "and" => (Level::And, Infix::And),
        "is" | "isnull" | "notnull" => (Level::Is, Infix::Is),
        "=" => (Level::Comparison, Infix::Call(compare(Comparison::Equal))),
        "<>" | "!=" => (Level::Comparison, Infix::Call(compare(Comparison::Unequal))),
        "<" => (Level::Comparison, Infix::Call(compare(Comparison::Less))),
        "<=" => (Level::Comparison, Infix::Call(compare(Comparison::AtMost))),
        ">" => (Level::Comparison, Infix::Swapped(compare(Comparison::Less))),
        ">=" => (Level::Comparison, Infix::Swapped(compare(Comparison::AtMost))),
        "&" => (Level::Bits, Infix::Call(Function::BitAnd)),
        "|" => (Level::Bits, Infix::Call(Function::BitOr)),
        "#" => (Level::Bits, Infix::Call(Function::BitXor)),
        "<<" => (Level::Bits, Infix::Call(Function::ShiftLeft)),
        ">>" => (Level::Bits, Infix::Call(Function::ShiftRight)),
        "+" => (Level::Sum, arithmetic(Arithmetic::Add)),
        "-" => (Level::Sum, arithmetic(Arithmetic::Subtract)),
        "*" => (Level::Product, arithmetic(Arithmetic::Multiply)),
        "/" => (Level::Product, arithmetic(Arithmetic::Divide)),
        "%" => (Level::Product, Infix::Call(Function::Modulo)),
        _ => return None,
    })
}

fn number(text: &str) -> Result<Value, String> {
    let value = Value::parse(text).filter(|value| value.double().is_ok_and(f64::is_finite));
    value.ok_or_else(|| format!("{text:.40} does not fit 64 bits; use a smaller number"))
}

fn constant(value: Value) -> Tree {
    (Expression::Constant(value), 1)
}

fn call(function: Function, arguments: Vec<Tree>) -> Parsed {
    let height = arguments.iter().map(|(_, height)| *height).max().unwrap_or(0);
    let arguments = arguments.into_iter().map(|(argument, _)| argument).collect();
    Ok((Expression::Call(function, arguments), within_limit(height + 1)?))
}

fn within_limit(depth: usize) -> Result<usize, String> {
    if depth > EXPRESSION_DEPTH {
        return Err(format!(
            "the expression is over {EXPRESSION_DEPTH} levels deep; split it into several \\set lines"
        ));
    }
    Ok(depth)
}
