//! How old a run must be to expire.

use jiff::{SpanRelativeTo, Timestamp};
use std::str::FromStr;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Age(Duration);

impl Age {
    pub fn duration(self) -> Duration {
        self.0
    }

    pub fn has_passed_since(self, moment: Timestamp) -> bool {
        Duration::try_from(Timestamp::now().duration_since(moment)).is_ok_and(|it| it >= self.0)
    }
}

impl FromStr for Age {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = text.trim().to_lowercase();
        if plain.split(|it: char| !it.is_alphabetic()).any(|unit| unit == "m") {
            return Err(format!(
                "`{text}` could be minutes or months; write it like 30min or 180d"
            ));
        }
        let span = plain.parse::<jiff::Span>().ok();
        let length = span.and_then(|it| it.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        let length = length.filter(|it| it.is_positive()).map(|it| Self(it.unsigned_abs()));
        length.ok_or_else(|| format!("`{text}` is not an age; write it like 12h, 90d or 52w"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_age_is_taken() {
        for (text, hours) in [("90d", 2160), ("2 Weeks", 336), ("1d 12h", 36), ("60min", 1)] {
            assert_eq!(text.parse(), Ok(Age(Duration::from_secs(hours * 3600))));
        }
        for text in ["6m", "6M", "90", "0d", "-1d", "1y", "3 months", ""] {
            assert!(text.parse::<Age>().is_err(), "{text}");
        }
    }
}
