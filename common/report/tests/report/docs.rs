use crate::support::{from_csv, report};
use patchbench_report::{Format, Options, Report, Style};

fn manual() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reports.md")).unwrap()
}

fn blocks<'a>(manual: &'a str, language: &str) -> Vec<&'a str> {
    manual
        .split("```")
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

#[test]
fn the_manuals_reports_follow_from_its_samples() {
    let manual = manual();
    let result = from_csv(blocks(&manual, "csv")[0], None);
    let text = |style, intervals| {
        let options = Options { style, intervals, ..Options::default() };
        Report::new(&result, &options).unwrap().render(Format::Text)
    };
    let printed =
        [text(None, false), text(Some(Style::Versions), true), text(Some(Style::Matrix), false)];
    let shown = blocks(&manual, "text");
    assert_eq!(shown.len(), printed.len());
    for (shown, printed) in shown.iter().zip(printed) {
        assert!(printed.contains(shown), "{printed}");
    }
    let json = report(&result).render(Format::Json);
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    for key in json.as_object().unwrap().keys() {
        assert!(manual.contains(&format!("`{key}`")), "{key} is undocumented");
    }
}
