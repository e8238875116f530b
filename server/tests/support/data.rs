//! A spec, and made-up samples for it.

use jiff::Timestamp;
use patchbench_intake::{Selection, plan, spec};
use patchbench_model::{Event, Files, Mode, Outcome, RunId, RunResult, Status, Trial};
use std::sync::LazyLock;

/// Five cells on two variants, so a round has ten samples.
pub const SPEC: &str = r#"title = "Made-up samples"

[base]
release = "18"

[variants.v1]
patches = ["v1/"]

[[workloads]]
use = "subxact-loop"
axes = { iterations = [1000], clients = [1, 2, 3, 4, 5] }
"#;

pub const PATCH: &str = "--- a/README\n+++ b/README\n@@ -1 +1 @@\n-old\n+new\n";

/// The second variant is a fifth faster. Values differ by `seed`, so a misplaced one shows.
pub fn round(seed: u64, round: u32) -> Event {
    let trial = |index: usize| {
        let (cell, variant) = (index / 2, index % 2);
        let noise = (seed % 1009 + 1) * (u64::from(round) + 3) * (index as u64 + 7) % 1013;
        let tps = (1000.0 + noise as f64 / 97.0) * [1.0, 1.2][variant];
        let outcome = Outcome::Samples([("tps".into(), tps)].into());
        Trial { round, cell, variant, mode: Some(Mode::Paired), outcome }
    };
    Event::Trials { trials: (0..10).map(trial).collect(), measuring_seconds: round.into() }
}

pub fn finished(status: Status) -> Event {
    Event::Finished { status, at: Timestamp::constant(1_800_000_600, 0) }
}

/// The same for the same arguments. Higher numbers are newer.
pub fn result(number: u64, rounds: u32, status: Status) -> RunResult {
    static EMPTY: LazyLock<RunResult> = LazyLock::new(|| {
        let files = Files::from([("v1/a.patch".into(), PATCH.into())]);
        let spec = spec::parse("bench.toml", SPEC.as_bytes()).unwrap();
        let plan = plan(&spec, &files, &Selection::default()).unwrap();
        let started = Timestamp::constant(1_700_000_000, 0);
        RunResult::begin(RunId::new(started, 0), started, Some(SPEC.into()), plan)
    });
    let mut result = RunResult { id: RunId::new(EMPTY.started, number), ..EMPTY.clone() };
    (0..rounds).for_each(|index| result.apply(round(number, index)));
    if status != Status::Unfinished {
        result.apply(finished(status));
    }
    result
}

/// A finished result of about so many bytes, which is quick to read.
pub fn padded(number: u64, bytes: usize) -> RunResult {
    let comment = format!("# {number:013}\n").repeat(bytes / 16);
    RunResult { spec: Some(comment + SPEC), ..result(number, 2, Status::Done) }
}
