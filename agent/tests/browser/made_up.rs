//! A result with made-up samples, for tests of how pages show one.

use crate::support::Server;
use patchbench_model::{Evidence, Failure, Files, Outcome, RunId, RunResult, Status, Trial};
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
    let files = Files::from([("a.patch".to_owned(), patch.as_str().into())]);
    let spec = patchbench_intake::spec::parse("bench.toml", toml.as_bytes()).unwrap();
    let plan = patchbench_intake::plan(&spec, &files, &Default::default()).unwrap();
    let now = jiff::Timestamp::now();
    let mut result = RunResult::begin(RunId::new(now, rand::random()), now, Some(toml), plan);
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
    (result.status, result.finished) = (Status::Done, Some(now));
    result
}

/// Returns the path of its page.
pub fn push(server: &Server, token: &str, result: &RunResult) -> String {
    let request = ureq::post(format!("{}/api/v1/results", server.url));
    request.header("authorization", format!("Bearer {token}")).send(result.to_json()).unwrap();
    format!("/runs/{}", result.id)
}
