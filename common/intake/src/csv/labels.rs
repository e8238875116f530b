//! The columns that say what a sample belongs to: its variant, its round and its axes.

use super::number::{Decimal, Reading, settled};
use super::quoted;
use super::sheet::{Column, Place};
use crate::Error;
use patchbench_model::{Value, limits};
use std::collections::{HashMap, HashSet};

pub(super) struct Labels {
    pub name: String,
    /// Each value once, in the order of the file.
    pub values: Vec<Value>,
    /// For each row, an index into `values`.
    pub rows: Vec<usize>,
}

impl Labels {
    /// Takes every label as text, since `17.10` is a name.
    pub fn names(column: &Column, places: &[Place]) -> Result<Self, Error> {
        Self::read(column, places, limits::NAME_CHARS, |_| None)
    }

    /// Takes `1000`, `1,000` and `1000.0` for one number.
    pub fn values(
        column: &Column,
        places: &[Place],
        decimal: Option<Decimal>,
    ) -> Result<Self, Error> {
        let readings = column.texts.iter().filter_map(|text| Reading::of(text));
        let decimal = decimal.or_else(|| settled(readings));
        Self::read(column, places, limits::TEXT_CHARS, |text| number(text, decimal))
    }

    fn read(
        column: &Column,
        places: &[Place],
        longest: usize,
        number: impl Fn(&str) -> Option<Value>,
    ) -> Result<Self, Error> {
        let mut labels = Self { name: column.name.clone(), values: Vec::new(), rows: Vec::new() };
        let (mut by_text, mut by_value) = (HashMap::new(), HashMap::new());
        for (text, place) in column.texts.iter().zip(places) {
            if text.is_empty() || text.chars().count() > longest {
                let problem = match text.is_empty() {
                    true => {
                        "is empty; fill it in on every row, or delete a row that is not a sample"
                            .into()
                    }
                    false => format!("is longer than the limit of {longest} characters"),
                };
                return Err(place.error(format!("this row's {} {problem}", quoted(&column.name))));
            }
            let index = *by_text.entry(text).or_insert_with(|| {
                let words = || Value::Text(text.split_whitespace().collect::<Vec<_>>().join(" "));
                let value = number(text).unwrap_or_else(words);
                *by_value.entry(value.to_string()).or_insert_with(|| {
                    labels.values.push(value);
                    labels.values.len() - 1
                })
            });
            labels.rows.push(index);
        }
        Ok(labels)
    }

    /// Takes the spellings of one word for one label. Two that every variant has were used on
    /// purpose, and stay apart.
    pub fn merge_spellings(self, variants: Option<&Self>, notes: &mut Vec<String>) -> Self {
        let pairs = variants.iter().flat_map(|it| self.rows.iter().zip(&it.rows));
        let mut users = vec![0; self.values.len()];
        pairs.collect::<HashSet<_>>().into_iter().for_each(|(label, _)| users[*label] += 1);
        let all_have = |label: usize| variants.is_some_and(|it| users[label] == it.values.len());

        let (mut values, mut firsts, mut merged) = (Vec::new(), HashMap::new(), Vec::new());
        for (label, value) in self.values.iter().enumerate() {
            let first = *firsts.entry(meaning(value)).or_insert(label);
            let both =
                || [value, &self.values[first]].map(|it| quoted(&it.to_string())).join(" and ");
            if first != label && !(all_have(first) && all_have(label)) {
                notes.push(format!("{} were read as one label", both()));
                merged.push(merged[first]);
                continue;
            } else if first != label {
                notes.push(format!("{} were kept apart, since every variant has both", both()));
            }
            merged.push(values.len());
            values.push(value.clone());
        }
        Self { name: self.name, values, rows: self.rows.iter().map(|it| merged[*it]).collect() }
    }
}

/// `Master.` is `master`, but `-S` is not `-s`, also among other options.
fn meaning(value: &Value) -> String {
    let text = value.to_string();
    if text.chars().filter(|it| it.is_alphabetic()).count() < 3 {
        return text;
    }
    let fold = |word: &str| if word.starts_with('-') { word.into() } else { word.to_lowercase() };
    text.trim_end_matches('.').split(' ').map(fold).collect::<Vec<String>>().join(" ")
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
