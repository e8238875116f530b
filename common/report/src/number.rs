//! Writes numbers for people.

/// Enough decimals for this many significant digits.
pub(crate) fn decimals_for(value: f64, digits: i32) -> usize {
    (digits - 1 - value.log10().floor() as i32).max(0) as usize
}

/// Falls back to an exponent, so that no number is wider than a column can be.
pub(crate) fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if text.len() > 11 { format!("{value:.3e}") } else { text }
}

/// With three significant digits, or all those before the point.
pub(crate) fn rough(value: f64) -> String {
    fixed(value, if value > 0.0 { decimals_for(value, 3) } else { 0 })
}

/// A ratio of 1.12 as `112%`.
pub(crate) fn percent(ratio: f64, decimals: usize) -> String {
    let percent = ratio * 100.0;
    let decimals = if percent < 9.5 { decimals.max(decimals_for(percent, 2)) } else { decimals };
    format!("{}%", fixed(percent, decimals))
}

/// A ratio of 1.12 as `+12%`.
pub(crate) fn change(ratio: f64, decimals: usize) -> String {
    // A ratio is never zero, so never show all of it gone.
    let decimals =
        if ratio < 0.01 { decimals.max(decimals_for(ratio * 100.0, 1)) } else { decimals };
    format!("{}%", signed((ratio - 1.0) * 100.0, decimals.min(6)))
}

/// A change for a sentence: small ones keep a decimal.
pub(crate) fn spoken_change(ratio: f64) -> String {
    change(ratio, usize::from((ratio - 1.0).abs() < 0.0995))
}

/// With its sign and three significant digits.
pub(crate) fn difference(value: f64) -> String {
    signed(value, if value == 0.0 { 0 } else { decimals_for(value.abs(), 3) })
}

fn signed(value: f64, decimals: usize) -> String {
    let digits = fixed(value.abs(), decimals);
    let is_zero = digits.bytes().all(|digit| matches!(digit, b'0' | b'.'));
    format!(
        "{}{digits}",
        if is_zero {
            ""
        } else if value < 0.0 {
            "-"
        } else {
            "+"
        }
    )
}

/// Bounds in percent, as ratios or as changes. They round outwards, so as never to claim more.
fn outwards(low: f64, high: f64, as_change: bool) -> [String; 2] {
    let bounds = [(low * 1000.0).floor() / 10.0, (high * 1000.0).ceil() / 10.0];
    bounds.map(|bound| if as_change { signed(bound - 100.0, 1) } else { fixed(bound, 1) })
}

pub(crate) fn bounds(low: f64, high: f64, as_change: bool) -> String {
    format!("[{}]", outwards(low, high, as_change).join(", "))
}

pub(crate) fn spoken_range(low: f64, high: f64, as_change: bool) -> String {
    format!("anywhere from {}%", outwards(low, high, as_change).join("% to "))
}

pub(crate) fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..10 => format!("{seconds:.1} s"),
        whole @ ..120 => format!("{whole} s"),
        whole @ ..7200 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}
