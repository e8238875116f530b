//! The measured values: positive numbers, or signs that a trial failed.

use super::number::{Decimal, Reading, settled};
use super::quoted;
use super::records::Separator;
use super::sheet::Sheet;
use crate::Error;

const FAILURES: [&str; 20] = [
    "", "-", "--", "?", "nan", "-nan", "inf", "-inf", "infinity", "na", "n/a", "null", "none",
    "\\n", "fail", "failed", "error", "crash", "crashed", "timeout",
];

pub(super) struct Values {
    /// Nothing for a row whose trial failed.
    pub numbers: Vec<Option<f64>>,
    /// What follows every number, such as `ms`; mostly nothing.
    pub unit: String,
    /// The file's convention, where it shows one.
    pub decimal: Option<Decimal>,
}

pub(super) fn is_failure(text: &str) -> bool {
    let is_spreadsheet_error =
        text.starts_with('#') && (text.ends_with(['!', '?']) || text == "#N/A");
    is_spreadsheet_error || FAILURES.iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub(super) fn is_number(text: &str) -> bool {
    with_unit(text).is_some()
}

fn with_unit(text: &str) -> Option<(Reading, &str)> {
    const LONGEST_UNIT: usize = 16;
    let text = text.trim_start_matches('\'');
    let number = text.trim_end_matches(|it: char| it.is_alphabetic() || "%/".contains(it));
    let unit = Some(&text[number.len()..]).filter(|unit| unit.len() <= LONGEST_UNIT)?;
    Some((Reading::of(number.trim_end())?, unit))
}

/// The values of some rows, which are of one metric.
pub(super) fn read(sheet: &Sheet, rows: &[usize]) -> Result<Values, Error> {
    let texts: Vec<&str> = rows.iter().map(|row| &*sheet.value.texts[*row]).collect();
    let place = |row: usize| sheet.places[rows[row]];
    let error = |row: usize, problem: &str| {
        place(row).error(format!("the value {} {problem}", quoted(texts[row])))
    };
    let (mut readings, mut first_unit) = (Vec::new(), None);
    for (row, text) in texts.iter().enumerate() {
        let found = with_unit(text);
        if is_failure(text) || found.is_some_and(|(reading, _)| reading.value(None) == Some(0.0)) {
            readings.push(None);
            continue;
        }
        let (reading, unit) =
            found.ok_or_else(|| error(row, "is not a number; write one, or `failed`"))?;
        let (expected, first) = *first_unit.get_or_insert((unit, place(row)));
        if unit != expected {
            let first = first.seen_from(place(row));
            return Err(error(
                row,
                &format!("has another unit than that of {first}; write plain numbers in one unit"),
            ));
        }
        readings.push(Some(reading));
    }

    let numbers = || readings.iter().flatten().copied();
    // An axis's `9.6` or `1,4` may be a version or a list, but `1,000,000` is a number.
    let labels = sheet.axes.iter().flat_map(|axis| rows.iter().map(|row| &axis.texts[*row]));
    let telling = labels.filter(|text| text.matches([',', '.']).count() > 1);
    let decimal =
        settled(numbers()).or_else(|| settled(telling.filter_map(|text| Reading::of(text))));
    let assumed = decimal
        .or_else(|| points_are_plainly_decimal(sheet, &texts, &readings).then_some(Decimal::Point));
    let resolve = |(row, reading): (usize, &Option<Reading>)| match reading
        .map(|it| it.value(assumed))
    {
        Some(Some(number)) if number <= 0.0 => Err(error(
            row,
            "is negative, so it has no ratio; give the measurements, not their differences",
        )),
        Some(None) => {
            let (whole, fraction) =
                (texts[row].replace([',', '.'], ""), texts[row].replace(',', "."));
            let fraction = fraction.trim_end_matches(|it: char| !it.is_ascii_digit());
            Err(error(
                row,
                &format!(
                    "is ambiguous; write {whole} without a separator, or {fraction}0 with a fourth decimal"
                ),
            ))
        }
        number => Ok(number.flatten()),
    };
    Ok(Values {
        numbers: readings.iter().enumerate().map(resolve).collect::<Result<_, _>>()?,
        unit: first_unit.map(|(unit, _)| unit.into()).unwrap_or_default(),
        decimal,
    })
}

/// Scripts print `1.234` all the time. It may mean 1234 only in a continental spreadsheet, which
/// shows by its commas or semicolons, or by numbers such as 987 that lie closer to that reading.
fn points_are_plainly_decimal(sheet: &Sheet, texts: &[&str], readings: &[Option<Reading>]) -> bool {
    let spread = |decimal| {
        let numbers = || readings.iter().flatten().filter_map(|it| it.value(Some(decimal)));
        numbers().fold(0.0, f64::max) / numbers().fold(f64::INFINITY, f64::min)
    };
    let Some(separator) = sheet.separator else { return true };
    separator != Separator::Character(';')
        && !texts.iter().any(|text| text.contains(','))
        && spread(Decimal::Point) <= spread(Decimal::Comma) * 1.001
}
