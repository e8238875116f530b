//! The operators and functions, applied to values that are not NULL.

use crate::random::{self, Random};
use crate::value::Value::{self, Boolean, Double, Integer};
use std::cmp::Ordering;
use std::ops::RangeInclusive;

pub const MOST_ARGUMENTS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Random(Distribution),
    Modulo,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Not,
    Abs,
    Least,
    Greatest,
    Debug,
    Pi,
    Sqrt,
    Ln,
    Exp,
    Power,
    ToInteger,
    ToDouble,
    Murmur2,
    Fnv1a,
    Permute,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    Uniform,
    Exponential,
    Gaussian,
    Zipfian,
}

impl Function {
    /// With the numbers of arguments that it takes.
    pub fn named(name: &str) -> Option<(Self, RangeInclusive<usize>)> {
        Some(match name.to_ascii_lowercase().as_str() {
            "abs" => (Self::Abs, 1..=1),
            "debug" => (Self::Debug, 1..=1),
            "double" => (Self::ToDouble, 1..=1),
            "exp" => (Self::Exp, 1..=1),
            "greatest" => (Self::Greatest, 1..=MOST_ARGUMENTS),
            "hash" | "hash_murmur2" => (Self::Murmur2, 1..=2),
            "hash_fnv1a" => (Self::Fnv1a, 1..=2),
            "int" => (Self::ToInteger, 1..=1),
            "least" => (Self::Least, 1..=MOST_ARGUMENTS),
            "ln" => (Self::Ln, 1..=1),
            "mod" => (Self::Modulo, 2..=2),
            "permute" => (Self::Permute, 2..=3),
            "pi" => (Self::Pi, 0..=0),
            "pow" | "power" => (Self::Power, 2..=2),
            "random" => (Self::Random(Distribution::Uniform), 2..=2),
            "random_exponential" => (Self::Random(Distribution::Exponential), 3..=3),
            "random_gaussian" => (Self::Random(Distribution::Gaussian), 3..=3),
            "random_zipfian" => (Self::Random(Distribution::Zipfian), 3..=3),
            "sqrt" => (Self::Sqrt, 1..=1),
            _ => return None,
        })
    }

    /// Whether its last argument is a seed, which defaults to `:default_seed`.
    pub fn takes_seed(self) -> bool {
        matches!(self, Self::Murmur2 | Self::Fnv1a | Self::Permute)
    }

    pub fn apply(self, arguments: &[Value], random: &mut Random) -> Result<Value, String> {
        let integer = |index: usize| arguments[index].integer();
        let word = |index| integer(index).map(i64::cast_unsigned);
        let double = |index: usize| arguments[index].double();
        Ok(match self {
            Self::Arithmetic(operator) => operator.apply(arguments[0], arguments[1])?,
            Self::Compare(test) => Boolean(test.holds(order(arguments[0], arguments[1])?)),
            Self::Random(distribution) => Integer(distribution.draw(arguments, random)?),
            Self::Modulo => Integer(integer(0)?.wrapping_rem(divisor(integer(1)?)?)),
            Self::BitAnd => Integer(integer(0)? & integer(1)?),
            Self::BitOr => Integer(integer(0)? | integer(1)?),
            Self::BitXor => Integer(integer(0)? ^ integer(1)?),
            Self::ShiftLeft => Integer(integer(0)?.wrapping_shl(integer(1)? as u32)),
            Self::ShiftRight => Integer(integer(0)?.wrapping_shr(integer(1)? as u32)),
            Self::Not => Boolean(!arguments[0].boolean()?),
            Self::Abs => match arguments[0] {
                Integer(number) => Integer(number.wrapping_abs()),
                _ => Double(double(0).map(|number| if number < 0.0 { -number } else { number })?),
            },
            Self::Least => extreme(arguments, Ordering::Less)?,
            Self::Greatest => extreme(arguments, Ordering::Greater)?,
            Self::Debug => arguments[0],
            Self::Pi => Double(std::f64::consts::PI),
            Self::Sqrt => Double(double(0)?.sqrt()),
            Self::Ln => Double(double(0)?.ln()),
            Self::Exp => Double(double(0)?.exp()),
            Self::Power => Double(double(0)?.powf(double(1)?)),
            Self::ToInteger => Integer(integer(0)?),
            Self::ToDouble => Double(double(0)?),
            Self::Murmur2 => Integer(random::murmur2(word(0)?, word(1)?).cast_signed()),
            Self::Fnv1a => Integer(random::fnv1a(&word(0)?.to_le_bytes(), word(1)?).cast_signed()),
            Self::Permute if integer(1)? < 1 => {
                return Err("permute() needs a size of 1 or more".into());
            }
            Self::Permute => Integer(random::permute(word(0)?, word(1)?, word(2)?).cast_signed()),
        })
    }
}

impl Arithmetic {
    fn apply(self, left: Value, right: Value) -> Result<Value, String> {
        if let (Integer(left), Integer(right)) = (left, right) {
            let exact = match self {
                Self::Add => left.checked_add(right),
                Self::Subtract => left.checked_sub(right),
                Self::Multiply => left.checked_mul(right),
                Self::Divide => left.checked_div(divisor(right)?),
            };
            let overflow = || "the result does not fit a 64-bit integer; use double()".into();
            return exact.map(Integer).ok_or_else(overflow);
        }
        let (left, right) = (left.double()?, right.double()?);
        Ok(Double(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
        }))
    }
}

impl Comparison {
    fn holds(self, order: Option<Ordering>) -> bool {
        match self {
            Self::Equal => order == Some(Ordering::Equal),
            Self::Unequal => order != Some(Ordering::Equal),
            Self::Less => order == Some(Ordering::Less),
            Self::AtMost => order.is_some_and(Ordering::is_le),
        }
    }
}

impl Distribution {
    fn draw(self, arguments: &[Value], random: &mut Random) -> Result<i64, String> {
        let (low, high) = (arguments[0].integer()?, arguments[1].integer()?);
        if low > high {
            return Err(format!("the random range {low} to {high} is empty; put the least first"));
        }
        let count = high.checked_sub(low).and_then(|span| span.checked_add(1));
        let count = count.ok_or("the random range holds 2^63 values or more; narrow it")? as u64;
        let parameter = |allowed: RangeInclusive<f64>, words: &str| {
            let parameter = arguments[2].double()?;
            let valid = allowed.contains(&parameter).then_some(parameter);
            valid.ok_or_else(|| format!("the parameter must be {words}, not {parameter}"))
        };
        let offset = match self {
            Self::Uniform => random.below(count),
            Self::Exponential => {
                random.exponential(count, parameter(0f64.next_up()..=f64::MAX, "above 0")?)
            }
            Self::Gaussian => random.gaussian(count, parameter(2.0..=f64::MAX, "2 or more")?),
            Self::Zipfian => random.zipfian(count, parameter(1.001..=1000.0, "1.001 to 1000")?),
        };
        Ok(low.wrapping_add_unsigned(offset))
    }
}

fn divisor(number: i64) -> Result<i64, &'static str> {
    if number == 0 { Err("division by zero") } else { Ok(number) }
}

fn order(left: Value, right: Value) -> Result<Option<Ordering>, String> {
    Ok(match (left, right) {
        (Integer(left), Integer(right)) => Some(left.cmp(&right)),
        _ => left.double()?.partial_cmp(&right.double()?),
    })
}

/// One double among the arguments makes the result a double.
fn extreme(arguments: &[Value], wanted: Ordering) -> Result<Value, String> {
    let mut best = arguments[0];
    for &next in &arguments[1..] {
        if order(best, next)? != Some(wanted) {
            best = next;
        }
    }
    let whole = arguments.iter().all(|argument| matches!(argument, Integer(_)));
    if whole { Ok(best) } else { best.double().map(Double) }
}
