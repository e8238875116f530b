//! A result with made-up samples, for tests of how pages show one.

use crate::support::Server;
use patchbench_model::provenance::BuildInfo;
use patchbench_model::spec::Layouts;
use patchbench_model::{
    Evidence, Failure, Files, Host, Outcome, Pin, Provenance, RunId, RunResult, Status, Trial,
};
use serde_json::json;

/// Breaks out of text, attributes, scripts and plotly's labels alike, and still is a valid name.
pub const HOSTILE: &str = r#"'"><img id=planted src=x><a href=y><b>%{meta}&lt;"#;

/// Has `text` wherever users' text can stand. Its variant is twice as fast, and fails in cell 3.
pub fn result(text: &str, thread: u32) -> RunResult {
    let quoted = json!(text);
    let toml = format!(
        "title = {}\nthread = {thread}\n[base]\nrelease = '18'\n\
         [variants.{quoted}]\npatches = ['a.patch']\n\
         [[workloads]]\nuse = 'copy'\naxes = {{ rows = [10, 100], clients = [1, 4] }}\n\
         [measure]\nrounds = 12\n",
        json!(format!("</title></script>{text}")),
    );
    let patch =
        format!("Subject: [PATCH] {text}\n\n--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-a\n+{text}\n");
    let mut result = without_trials(toml, &patch);
    for (cell, variant) in (0..4).flat_map(|cell| [(cell, 0), (cell, 1)]) {
        for round in 1..=12 {
            let noise = f64::from(round * (variant as u32 + 2) % 5);
            let tps = (1000 * (cell + 1) * (variant + 1)) as f64 + noise;
            let outcome = match (cell, variant) {
                (3, 1) => {
                    Outcome::Failed(Failure { cause: text.into(), log: format!("</pre>{text}") })
                }
                _ => Outcome::Samples([("tps".into(), tps), ("p99".into(), 1e3 / tps)].into()),
            };
            result.trials.push(Trial { round, cell, variant, mode: None, outcome });
        }
        let stacks = [
            (format!("main;</text><script>{}", text.replace(';', "")), 40 + variant as u64 * 200),
            ("main;f".into(), 300),
        ];
        result.evidence.push(Evidence {
            cell,
            variant,
            profile: stacks.into(),
            ..Evidence::default()
        });
    }
    result
}

fn without_trials(toml: String, patch: &str) -> RunResult {
    let files = Files::from([("a.patch".to_owned(), patch.into())]);
    let spec = patchbench_intake::spec::parse("bench.toml", toml.as_bytes()).unwrap();
    let plan = patchbench_intake::plan(&spec, &files, &Default::default()).unwrap();
    let now = jiff::Timestamp::now();
    let mut result = RunResult::begin(RunId::new(now, rand::random()), now, Some(toml), plan);
    (result.status, result.finished) = (Status::Done, Some(now));
    result
}

/// Of thread 7, on `copy` with these axes. In each cell, all variants have that one of `ratios`.
pub fn with_ratios(variants: &[&str], axes: &str, rounds: u32, ratios: &[f64]) -> RunResult {
    let variant = |name: &&str| format!("[variants.{name}]\npatches = ['a.patch']\n");
    let toml = format!(
        "title = 'Made up'\nthread = 7\n[base]\nname = 'base'\nrelease = '18'\n{}\
         [[workloads]]\nuse = 'copy'\naxes = {{ {axes} }}\n[measure]\nrounds = {rounds}\n",
        String::from_iter(variants.iter().map(variant)),
    );
    let mut result = without_trials(toml, "--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-a\n+b\n");
    assert_eq!(result.design.cells.len(), ratios.len());
    for (cell, ratio) in ratios.iter().enumerate() {
        for (variant, round) in
            (0..=variants.len()).flat_map(|it| (1..=rounds).map(move |round| (it, round)))
        {
            let noise = f64::from(round * (variant as u32 + 2) % 5);
            let tps = 1000.0 * if variant == 0 { 1.0 } else { *ratio } + noise;
            let outcome = Outcome::Samples([("tps".into(), tps), ("p99".into(), 1e3 / tps)].into());
            result.trials.push(Trial { round, cell, variant, mode: None, outcome });
        }
    }
    result
}

/// The first variant changes lines 11 to 13 of a file. Cell 0 runs 11 and 12, and cell 1 only 11.
pub fn add_reach(result: &mut RunResult) {
    let changed = json!({
        "files": 2,
        "functions": [{"file": "src/x.c", "name": "work", "lines": [11, 12, 13, 90]}],
        "hunks": {"src/x.c": "@@ -10,3 +10,5 @@\n {\n-\told();\n+\talways();\n+\tif (a<b) often();\n+\tnever();\n }\n"},
    });
    let build = |changed| BuildInfo {
        changed: serde_json::from_value(changed).unwrap(),
        ..BuildInfo::default()
    };
    let builds = (0..result.design.variants.len())
        .map(|it| build(if it == 1 { changed.clone() } else { json!({}) }));
    result.provenance = Some(Provenance {
        patchbench_version: "1".into(),
        command: String::new(),
        host: Host { name: "bench".into(), ..Host::default() },
        pin: Pin { source: result.plan.as_ref().unwrap().source.clone(), commits: [].into() },
        layouts: Layouts::Fixed,
        builds: builds.collect(),
    });
    for (cell, lines) in [(0, &[11, 12][..]), (1, &[11])] {
        let reach = json!({"lines": lines.len(), "of": 4, "per_second": 9, "functions": {"0": 9}, "lines_run": {"0": lines}});
        let reach = serde_json::from_value(reach).unwrap();
        result.evidence.push(Evidence { cell, variant: 1, reach, ..Evidence::default() });
    }
}

/// Returns the path of its page.
pub fn push(server: &Server, token: &str, result: &RunResult) -> String {
    let request = ureq::post(format!("{}/api/v1/results", server.url));
    request.header("authorization", format!("Bearer {token}")).send(result.to_json()).unwrap();
    format!("/runs/{}", result.id)
}
