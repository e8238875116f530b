//! Whether more or less of something is better, as far as its name or unit says.

use super::names::{is_among, words};
use patchbench_model::Better;

/// The micro sign and the Greek mu look alike.
const TIME_UNITS: &str = "ns nsec nsecs nanos nanoseconds us \u{b5}s \u{3bc}s usec usecs micros \
    microseconds ms msec msecs millis milliseconds secs seconds minutes hours";
/// These also end a rate, as in `rows_s`.
const SHORT_UNITS: &str = "s sec second";
const TIMES: &str = "timing timings lat latency latencies duration elapsed wall wallclock real \
    exec execution delay lag";
const COSTS: &str = "cycles instructions cpu memory mem rss wal misses faults errors";
const RATES: &str = "tps qps rps tpm tpmc nopm ops iops mbps rate throughput bandwidth speedup";
const AGGREGATES: &str = "total avg average mean median min max user sys system";

pub(super) fn of(name: &str) -> Option<Better> {
    let all = words(&name.replace('/', " per "));
    let mut halves = all.splitn(2, |word| word == "per");
    let (above, below) = (halves.next()?, halves.next().unwrap_or_default());
    let has = |words: &[String], list| words.iter().any(|word| is_among(word, list));
    let is_percentile = |word: &String| {
        word.strip_prefix('p').is_some_and(|it| it.len() > 1 && it.parse::<u32>().is_ok())
    };

    let is_in_seconds = above.split_last().is_some_and(|(last, others)| {
        let is_set_off = name.ends_with([')', ']']) || others.last().is_some_and(|it| it == "in");
        is_among(last, SHORT_UNITS)
            && (is_set_off || others.iter().all(|word| is_among(word, AGGREGATES)))
    });
    let is_time = is_in_seconds
        || has(above, TIME_UNITS)
        || has(above, TIMES)
        || above.iter().any(|word| word.ends_with("time"));
    let is_cost = has(above, COSTS);
    let is_per_time = has(below, TIME_UNITS) || has(below, SHORT_UNITS) || has(below, "min minute");
    let is_rate = has(above, RATES) || (is_per_time && !is_time);
    match (is_time || is_cost, is_rate) {
        (true, false) => Some(Better::Lower),
        (false, true) => Some(Better::Higher),
        (false, false) if above.iter().any(is_percentile) => Some(Better::Lower),
        _ => None,
    }
}
