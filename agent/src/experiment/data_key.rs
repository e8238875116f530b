//! Tells which cells start from the same data.

use anyhow::Result;
use patchbench_model::Workload;
use patchbench_model::workload::CellWork;
use regex_lite::Regex;

/// All that loading depends on: of the variables, only those that its scripts mention.
pub fn data_key(workload: &Workload, work: &CellWork) -> Result<String> {
    let includes =
        |name: &String| workload.files.get(name).is_some_and(|file| file.text().contains("\\i"));
    let may_include = work.setup.iter().chain(&work.reset).any(includes);
    let included = work.data_files.iter().filter(|_| may_include);
    let texts: Vec<_> = work
        .setup
        .iter()
        .chain(&work.reset)
        .chain(included)
        .filter_map(|name| workload.files.get(name))
        .map(|file| file.text())
        .collect();
    let mut variables = Vec::new();
    for (name, value) in &work.variables {
        let mention = Regex::new(&format!(r#":(['"]|\{{\?)?{}"#, regex_lite::escape(name)))?;
        variables.extend(texts.iter().any(|text| mention.is_match(text)).then_some((name, value)));
    }
    Ok(format!(
        "{:?}",
        (
            &workload.name,
            work.scale,
            &work.setup,
            &work.reset,
            &work.data_files,
            &work.settings,
            variables
        )
    ))
}
