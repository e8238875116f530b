//! An axis's values as a field shows them, and the slips that would measure something else.

use patchbench_intake::spec::axis_values;
use patchbench_model::Value;

pub fn write(values: &[Value]) -> String {
    let has_number = values.iter().any(is_number);
    let item = |value: &Value| match value {
        Value::Text(text) if has_number || read(text).ok() != Some(vec![value.clone()]) => {
            format!("\"{text}\"")
        }
        _ => value.to_string(),
    };
    values.iter().map(item).collect::<Vec<_>>().join(", ")
}

pub fn read(typed: &str) -> Result<Vec<Value>, String> {
    let values = axis_values(typed).map_err(|error| error.message)?;
    let has_number = values.iter().any(is_number);
    for value in &values {
        let Value::Text(text) = value else { continue };
        if typed.contains(&format!("\"{text}\"")) {
            continue;
        }
        let is_numeric = |text| axis_values(text).is_ok_and(|all| all.iter().all(is_number));
        let mut ends = ["-", "–", "..", " to "].iter().filter_map(|it| text.split_once(it));
        if ends.any(|(from, to)| is_numeric(from) && is_numeric(to)) {
            return Err(format!(
                "`{text}` is a range; list its values, like 10, 50, 100, or put a text in double quotes"
            ));
        }
        if has_number {
            return Err(format!(
                "`{text}` is not a number as the others are; correct it, or put it in double quotes"
            ));
        }
    }
    Ok(values)
}

/// A built-in's scripts would take a word for an expression, and `10-100` rows are none at all.
pub fn check_against(values: &[Value], usual: &[Value]) -> Result<(), String> {
    let is_count = |value: &Value| matches!(value, Value::Int(0..));
    match values.iter().find(|value| !is_count(value)).filter(|_| usual.iter().all(is_count)) {
        Some(odd) => Err(format!("`{odd}` is not a count; list whole numbers, like 10, 1k")),
        None => Ok(()),
    }
}

fn is_number(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Float(_))
}
