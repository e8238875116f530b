//! Numbers with a decimal point or comma, and with or without separators between thousands.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decimal {
    Point,
    Comma,
}

/// What a text means under each convention.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub point: Option<f64>,
    pub comma: Option<f64>,
}

impl Reading {
    /// Nothing, if the text is a number under neither.
    pub fn of(text: &str) -> Option<Self> {
        let reading = Self { point: parse(text, '.', ','), comma: parse(text, ',', '.') };
        reading.point.or(reading.comma).map(|_| reading)
    }

    /// Nothing, if it is ambiguous, as `1,234` is, and no convention is known.
    pub fn value(self, decimal: Option<Decimal>) -> Option<f64> {
        match (self.point, self.comma, decimal) {
            (Some(point), Some(comma), None) => (point == comma).then_some(point),
            (point, comma, Some(Decimal::Comma)) => comma.or(point),
            (point, comma, _) => point.or(comma),
        }
    }
}

/// The convention that some of the readings need and none contradicts.
pub(super) fn settled(readings: impl Iterator<Item = Reading>) -> Option<Decimal> {
    let mut needed = readings.filter_map(|reading| match (reading.point, reading.comma) {
        (Some(_), None) => Some(Decimal::Point),
        (None, Some(_)) => Some(Decimal::Comma),
        _ => None,
    });
    let first = needed.next()?;
    needed.all(|other| other == first).then_some(first)
}

fn parse(text: &str, decimal: char, thousands: char) -> Option<f64> {
    let (negative, text) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    };
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let groups: Vec<&str> = whole
        .split(|it: char| it == thousands || it.is_whitespace() || "'’_".contains(it))
        .collect();
    if let [first, middle @ .., last] = &groups[..] {
        // India groups by two above the thousands.
        let is_regular = [2, 3]
            .iter()
            .any(|size| first.len() <= *size && middle.iter().all(|it| it.len() == *size));
        if !is_regular
            || last.len() != 3
            || first.is_empty()
            || first.starts_with('0')
            || mantissa != text
        {
            return None;
        }
    }
    let whole = groups.concat();
    let is_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let number: f64 = is_digits.then(|| format!("{whole}.{fraction}e{exponent}"))?.parse().ok()?;
    number.is_finite().then_some(if negative { -number } else { number })
}
