//! What pgbench prints and logs.

use crate::os::files;
use anyhow::{Context, Result, ensure};
use hdrhistogram::Histogram;
use patchbench_model::time_series::Point;
use std::io::{BufRead, BufReader};
use std::path::Path;

#[derive(Debug, Default, PartialEq)]
pub struct Summary {
    pub transactions: u64,
    pub failed: u64,
    /// These never ran, since they were past the latency limit already.
    pub skipped: u64,
    /// These ended after the latency limit.
    pub late: u64,
    pub tps: f64,
    pub connecting_ms: f64,
    pub seconds: Vec<Point>,
}

impl Summary {
    /// Per-script sections repeat these figures, but never at the start of a line.
    pub fn parse(output: &str) -> Result<Self> {
        let after = |label: &str| output.lines().rev().find_map(|line| line.strip_prefix(label));
        let figure = |label: &str| after(label)?.split([' ', '/']).next();
        let transactions = figure("number of transactions actually processed: ")
            .context("pgbench printed no summary")?
            .parse()?;
        ensure!(transactions > 0, "no transaction succeeded");
        let tps: f64 = figure("tps = ").context("pgbench printed no tps")?.parse()?;
        ensure!(tps.is_finite() && tps > 0.0, "pgbench printed {tps} as its tps");
        let late = after("number of transactions above the ")
            .and_then(|it| it.split_once(": ")?.1.split('/').next());
        Ok(Self {
            transactions,
            failed: figure("number of failed transactions: ").unwrap_or("0").parse()?,
            skipped: figure("number of transactions skipped: ").unwrap_or("0").parse()?,
            late: late.unwrap_or("0").parse()?,
            tps,
            connecting_ms: figure("initial connection time = ").unwrap_or("0").parse()?,
            seconds: output.lines().filter_map(progress).collect(),
        })
    }
}

/// Reads a line such as `progress: 1.0 s, 450.5 tps, lat 2.219 ms stddev 0.1`.
fn progress(line: &str) -> Option<Point> {
    let words = Vec::from_iter(line.strip_prefix("progress: ")?.split(' '));
    let tps = words.get(2)?.parse().ok()?;
    Some(Point { tps, latency_ms: words.get(5)?.parse().ok().filter(|_| tps > 0.0) })
}

/// Adds the latencies of every log in the folder, in microseconds.
pub fn read_logs(folder: &Path, latencies: &mut Histogram<u64>) -> Result<()> {
    for log in std::fs::read_dir(folder)? {
        for line in BufReader::new(files::open(&log?.path())?).lines() {
            // A transaction that failed or was skipped has a word here.
            if let Some(latency) = line?.split(' ').nth(2).and_then(|it| it.parse().ok()) {
                latencies.record(latency)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_total_and_not_a_script_s_share() {
        let output = "progress: 1.0 s, 450.0 tps, lat 2.500 ms stddev 0.100, 0 failed\n\
                      number of transactions actually processed: 900/1000\nnumber of failed transactions: 100 (10.000%)\n\
                      number of transactions skipped: 7 (0.700%)\n\
                      number of transactions above the 5.0 ms latency limit: 3/900 (0.333%)\n\
                      initial connection time = 4.500 ms\n\
                      tps = 450.5 (without initial connection time)\nSQL script 1: a.sql\n - 10 transactions (1.0% of total, tps = 5.0)\n";
        let seconds = vec![Point { tps: 450.0, latency_ms: Some(2.5) }];
        assert_eq!(
            Summary::parse(output).unwrap(),
            Summary {
                transactions: 900,
                failed: 100,
                skipped: 7,
                late: 3,
                tps: 450.5,
                connecting_ms: 4.5,
                seconds
            }
        );
    }

    #[test]
    fn no_transactions_is_no_number() {
        assert!(
            Summary::parse("number of transactions actually processed: 0\ntps = 0.0\n").is_err()
        );
    }

    #[test]
    fn the_start_of_a_long_log_counts_as_much_as_its_end() {
        let (folder, mut latencies) = (tempfile::tempdir().unwrap(), Histogram::new(3).unwrap());
        let line = |latency| format!("0 1 {latency} 0 1700000000 1 {}\n", "0".repeat(400));
        let log = line("900").repeat(50_000) + &line("skipped") + &line("100").repeat(50_000);
        assert!(log.len() as u64 > crate::os::launcher::OUTPUT_LIMIT);
        files::write(folder.path(), "log.1", log.as_bytes(), None).unwrap();
        read_logs(folder.path(), &mut latencies).unwrap();
        assert_eq!((latencies.len(), latencies.mean().round()), (100_000, 500.0));
    }
}
