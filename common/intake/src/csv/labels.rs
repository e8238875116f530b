//! The columns that say what a sample belongs to: its variant, its round and its axes.

use super::number::{Decimal, Reading, settled};
use super::quoted;
use super::sheet::Column;
use crate::Error;
use patchbench_model::{Value, limits};
use std::collections::HashMap;

pub(super) struct Labels {
    pub name: String,
    /// Each value once, in the order of the file.
    pub values: Vec<Value>,
    /// For each row, an index into `values`.
    pub rows: Vec<usize>,
}

impl Labels {
    /// Takes every label as text, since `17.10` is a name.
    pub fn names(column: &Column, lines: &[usize]) -> Result<Self, Error> {
        Self::read(column, lines, limits::NAME_CHARS, |_| None)
    }

    /// Takes `1000`, `1,000` and `1000.0` for one number.
    pub fn values(
        column: &Column,
        lines: &[usize],
        decimal: Option<Decimal>,
    ) -> Result<Self, Error> {
        let readings = column.texts.iter().filter_map(|text| Reading::of(text));
        let decimal = decimal.or_else(|| settled(readings));
        Self::read(column, lines, limits::TEXT_CHARS, |text| number(text, decimal))
    }

    fn read(
        column: &Column,
        lines: &[usize],
        longest: usize,
        number: impl Fn(&str) -> Option<Value>,
    ) -> Result<Self, Error> {
        let mut labels = Self { name: column.name.clone(), values: Vec::new(), rows: Vec::new() };
        let (mut by_text, mut by_meaning) = (HashMap::new(), HashMap::new());
        for (text, line) in column.texts.iter().zip(lines) {
            if text.is_empty() || text.chars().count() > longest {
                let problem = match text.is_empty() {
                    true => {
                        "is empty; fill it in on every row, or delete a row that is not a sample"
                            .into()
                    }
                    false => format!("is longer than the limit of {longest} characters"),
                };
                return Err(Error::new(format!("this row's {} {problem}", quoted(&column.name)))
                    .at_line(*line));
            }
            let index = *by_text.entry(text).or_insert_with(|| {
                let words = || Value::Text(text.split_whitespace().collect::<Vec<_>>().join(" "));
                let value = number(text).unwrap_or_else(words);
                *by_meaning.entry(meaning(&value)).or_insert_with(|| {
                    labels.values.push(value);
                    labels.values.len() - 1
                })
            });
            labels.rows.push(index);
        }
        Ok(labels)
    }
}

/// `Master.` is `master`, but `-S` is not `-s`.
fn meaning(value: &Value) -> String {
    let text = value.to_string();
    let is_word = text.chars().filter(|it| it.is_alphabetic()).count() >= 3;
    if is_word { text.trim_end_matches('.').to_lowercase() } else { text }
}

/// What is ambiguous stays text, which as a label does no harm.
fn number(text: &str, decimal: Option<Decimal>) -> Option<Value> {
    const EXACT: f64 = 9e15;
    let text = text.trim_start_matches('\'');
    if let Ok(whole) = text.parse() {
        return Some(Value::Int(whole));
    }
    let reading = Reading::of(text)?;
    let is_round_thousands = text.ends_with(",000") && decimal.is_none();
    let number = if is_round_thousands { reading.point } else { reading.value(decimal) }?;
    if number.fract() == 0.0 {
        (number.abs() < EXACT).then_some(Value::Int(number as i64))
    } else {
        // The releases 17.1 and 17.10 differ.
        (!text.ends_with('0')).then_some(Value::Float(number))
    }
}
