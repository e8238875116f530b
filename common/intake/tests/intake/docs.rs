//! The manual's examples work, and its reference is complete.

use crate::support::diff;
use patchbench_intake::{Entry, Reader, Selection, plan, spec};
use patchbench_model::Spec;

/// Holds a patch or a script under any name.
struct Anything;

impl Reader for Anything {
    fn read(&self, path: &str) -> Result<Entry, String> {
        if path.contains('*') {
            return Err("it is a pattern".into());
        }
        let sql = "SELECT :options;";
        let content = if path.ends_with(".sql") { sql.into() } else { diff("a", path) };
        Ok(Entry::File(content.into()))
    }

    fn list(&self, _: &str) -> Result<Vec<String>, String> {
        Ok(vec!["q1.sql".into()])
    }
}

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn each_example_gives_a_plan() {
    let pages =
        ["spec.md", "patches.md", "operations.md", "metrics.md", "variables.md"].map(page).concat();
    let examples: Vec<_> = pages.split("```toml\n").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples.iter().filter_map(|rest| rest.split("```").next()) {
        let mut spec = spec::parse("example", example.as_bytes()).unwrap();
        if spec.base == Default::default() {
            spec.base.git_ref = Some("master".into());
        }
        spec.measure.control = true;
        let workloads = Vec::from_iter(spec.workloads.is_empty().then(|| "copy".to_owned()));
        if let Err(error) = plan(&spec, &Anything, &Selection { workloads, ..Default::default() }) {
            panic!("{error}\n{example}");
        }
    }
}

#[test]
fn every_key_is_in_the_reference() {
    fn keys(json: &serde_json::Value) -> Vec<String> {
        let own = json.as_object().into_iter().flatten();
        let own = own.flat_map(|(key, value)| keys(value).into_iter().chain([key.clone()]));
        own.chain(json.as_array().into_iter().flatten().flat_map(keys)).collect()
    }
    // Newer keys are serialized only when they are set, but an unknown key's error lists them all.
    let text = "[variants.name]\n[[workloads]]\ninit.scale = 1\nbackground = {}";
    let tables = ["[base]", "[variants.v]", "[[workloads]]", "[workloads.nodes.n]", "[measure]"];
    let listed = tables.into_iter().flat_map(|table| {
        let error = spec::parse("x", format!("{table}\nzzz = 1").as_bytes()).unwrap_err();
        let (_, known) = error.message.split_once("Known: ").unwrap();
        Vec::from_iter(known.split(", ").map(str::to_owned))
    });
    let spec: Spec = spec::parse("x", text.as_bytes()).unwrap();
    let reference = page("spec.md");
    for key in keys(&serde_json::to_value(spec).unwrap()).into_iter().chain(listed) {
        let is_listed =
            reference.contains(&format!("`{key}`")) || reference.contains(&format!("[{key}"));
        assert!(is_listed, "docs/spec.md lacks `{key}`");
    }
}
