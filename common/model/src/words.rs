//! Wording that the terminal, the reports and the pages share.

/// `1 cell`, `3 cells`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// At most this many characters, then `...` if there were more.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// An estimate, so no finer than a reader needs.
pub fn rough_time(seconds: u64) -> String {
    let minutes = (seconds + 30) / 60;
    match seconds {
        0..90 => format!("{seconds} s"),
        90..3570 => format!("{minutes} min"),
        3570..172_800 if minutes.is_multiple_of(60) => format!("{} h", minutes / 60),
        3570..172_800 => format!("{} h {} min", minutes / 60, minutes % 60),
        _ => format!("{} days", seconds / 86_400),
    }
}

/// `p99 in ms`, or `tps` where the unit adds nothing.
pub fn metric_label(metric: &str, unit: &str) -> String {
    if metric == unit || unit.is_empty() { metric.into() } else { format!("{metric} in {unit}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_round_to_what_a_reader_needs() {
        let written = [0, 89, 90, 3569, 3570, 5400, 200_000].map(rough_time);
        assert_eq!(written, ["0 s", "89 s", "2 min", "59 min", "1 h", "1 h 30 min", "2 days"]);
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!([2, 3].map(|most| shortened("été", most)), ["ét...", "été"]);
    }
}
