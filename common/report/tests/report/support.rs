use crate::simulator::{empty_result, trial};
use patchbench_intake::csv;
use patchbench_model::provenance::{AppliedSettings, BuildInfo};
use patchbench_model::*;
use patchbench_report::{Comparison, Format, Options, Report};

pub fn from_csv(text: &str, better: Option<Better>) -> RunResult {
    csv::read("samples.csv", text.as_bytes(), &csv::Options { better, ..Default::default() })
        .unwrap()
}

/// One cell, with each variant's samples by round.
pub fn one_cell(samples: &[&[f64]]) -> RunResult {
    let mut result = empty_result(&["base", "v1", "v2"][..samples.len()], 1);
    for (variant, values) in samples.iter().enumerate() {
        result
            .trials
            .extend(values.iter().zip(0..).map(|(tps, round)| trial(round, 0, variant, *tps)));
    }
    result
}

/// Samples that lie `spread` above and below `level` in turn.
pub fn around(level: f64, spread: f64, rounds: usize) -> Vec<f64> {
    (0..rounds)
        .map(|round| level * (spread * if round % 2 == 0 { 1.0 } else { -1.0 }).exp())
        .collect()
}

pub fn report(result: &RunResult) -> Report {
    Report::new(result, &Options::default()).unwrap()
}

pub fn first(result: &RunResult) -> Comparison {
    report(result).tables[0].cells[0].variants[0].clone()
}

pub fn warnings(result: &RunResult) -> Vec<String> {
    report(result).warnings.iter().map(|warning| warning.kind.to_string()).collect()
}

/// The text report with its wrapping undone.
pub fn words(report: &Report) -> String {
    report.render(Format::Text).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn assert_mail_safe(text: &str) {
    for line in text.split('\n') {
        let is_printable = line.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        assert!(
            is_printable && line.len() <= 72 && !line.starts_with("From "),
            "{line:?} in\n{text}"
        );
    }
}

/// A base, a harmless patch, a second that costs 16%, and a control, with all that a run records.
pub fn series_run() -> RunResult {
    let names = ["pg18", "p1", "p2", "control"];
    let mut result = empty_result(&names, 2);
    for (variant, level) in [1000.0, 1001.0, 840.0, 999.0].into_iter().enumerate() {
        for cell in 0..2 {
            let samples = around(level * (cell + 1) as f64, 0.001 * (variant + 1) as f64, 10);
            result.trials.extend(
                samples.into_iter().zip(0..).map(|(tps, round)| trial(round, cell, variant, tps)),
            );
            let work_mem = (variant == 2).then_some(("work_mem".into(), "64MB".into()));
            let settings = [("fsync".into(), "off".into())].into_iter().chain(work_mem).collect();
            result.settings.push(AppliedSettings { cell, variant, settings, shared_cpu: None });
        }
    }
    let patches = ["0001-tidy.patch", "0002-slow.patch"].map(|name| Patch {
        name: name.into(),
        subject: None,
        content: "abc".into(),
    });
    let mut variants = names.map(|name| Variant { name: name.into(), ..Variant::default() });
    for index in [1, 2] {
        variants[index].patches = patches[..index].to_vec();
        variants[index].follows = Some(names[index - 1].into());
    }
    let source = Source::Release { version: "18.6".into() };
    let build = BuildInfo {
        version: "18.6".into(),
        compiler: "gcc 14.2".into(),
        cflags: "-O2".into(),
        ..BuildInfo::default()
    };
    let mut builds = vec![build; 4];
    builds[2].patch_notes.push("0002-slow.patch: offset 3 lines".into());
    result.provenance = Some(Provenance {
        patchbench_version: "0.1.0".into(),
        command: "agent run bench.toml --each-patch".into(),
        host: Host {
            cpu: "AMD EPYC".into(),
            cores: 2,
            memory_bytes: 8 << 30,
            kernel: "6.1".into(),
            ..Host::default()
        },
        pin: Pin { source: source.clone(), commits: Default::default() },
        layouts: Layouts::Shuffled,
        builds,
    });
    result.plan = Some(Plan {
        title: result.title.clone(),
        thread: None,
        source,
        name_base_by_version: false,
        variants: variants.into(),
        workloads: Vec::new(),
        measure: Measure::default(),
        evidence: Default::default(),
    });
    for (variant, hot) in [(0, 60), (2, 5)] {
        result.evidence.push(Evidence {
            variant,
            wal_bytes_per_transaction: Some(4321.0),
            waits: [("CPU".into(), 1.0)].into(),
            plans: [("SELECT 1".into(), format!("Seq Scan {variant}"))].into(),
            log_counts: [("spill".into(), hot)].into(),
            profile: [("main;ResourceOwnerForget".into(), hot), ("main;copy".into(), 100 - hot)]
                .into(),
            ..Evidence::default()
        });
    }
    result.measuring_seconds = 185.0;
    result
}
