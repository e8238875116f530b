//! What each workload runs: short scripts in the text, and longer ones as attachments.

use super::Attachment;
use crate::words::distinct;
use patchbench_model::spec::{FILE_KEYS, FileKind};
use patchbench_model::{RunResult, Workload};
use std::collections::HashMap;

const TIMED: &str = "timed";
/// The most lines that stand in the text: of one script, and of all timed or all other ones together.
const SCRIPT_LINES: usize = 20;
const ALL_LINES: usize = 60;
/// What is larger is data, and only the result holds it.
const ATTACHED_BYTES: usize = 64 << 10;
const MOST_FILES: usize = 12;

#[derive(Clone, Debug)]
pub(crate) struct Work {
    /// The workload's name and description.
    pub heading: String,
    /// A line that says what a script is for, and its text where that is short.
    pub scripts: Vec<(String, Option<String>)>,
}

pub(super) fn describe(result: &RunResult, attach: bool) -> (Vec<Work>, Vec<Attachment>) {
    let (mut all, mut attachments) = (Vec::new(), Vec::new());
    let (mut timed_room, mut other_room) = (ALL_LINES, ALL_LINES);
    // Workloads often share a setup, which only the first of them shows.
    let mut first_users = HashMap::new();
    // A hunt measures only some of the plan's workloads.
    let is_measured =
        |it: &&Workload| result.design.workloads.iter().any(|kept| kept.name == it.name);
    for workload in result.plan.iter().flat_map(|plan| &plan.workloads).filter(is_measured) {
        let (name, spec) = (&workload.name, &workload.spec);
        let mut scripts = Vec::new();
        scripts.extend(spec.command.iter().map(|it| ("command:".into(), Some(it.clone()))));
        scripts.extend(spec.init.iter().map(|it| {
            let scale = it.scale.to_string().replace('{', ":").replace('}', "");
            ("tables:".into(), Some(format!("pgbench -i -s {scale}")))
        }));
        let files = files(result, workload);
        for (role, file) in files.iter().take(MOST_FILES) {
            let Some(content) = workload.files.get(file).map(|blob| &blob.0) else { continue };
            let file = file.rsplit('/').next().unwrap_or(file);
            let room = if role == TIMED { &mut timed_room } else { &mut other_room };
            let first = if role == TIMED {
                name
            } else {
                *first_users.entry((role.clone(), content)).or_insert(name)
            };
            let role = match files.iter().filter(|(other, _)| other == role).count() {
                1 => role.clone(),
                _ => format!("{role}, {file}"),
            };
            if first != name {
                scripts.push((format!("{role}: as in {first}"), None));
            } else if let Some(text) = short(content).filter(|it| it.lines().count() <= *room) {
                *room -= text.lines().count();
                scripts.push((format!("{role}:"), Some(text)));
            } else if !attach {
                scripts.push((format!("{role}: too long to show here"), None));
            } else if content.len() <= ATTACHED_BYTES && attachments.len() < MOST_FILES {
                let plain =
                    |it: char| if it.is_ascii_alphanumeric() || it == '.' { it } else { '-' };
                let name: String = format!("{name}-{file}").chars().map(plain).collect();
                let name =
                    format!("{}-{}", attachments.len() + 1, &name[name.len().saturating_sub(50)..]);
                scripts.push((format!("{role}: attached as {name}"), None));
                let content_type = "application/sql";
                attachments.push(Attachment { name, content_type, content: content.clone() });
            } else {
                scripts.push((format!("{role}: in the attached result"), None));
            }
        }
        if files.len() > MOST_FILES {
            scripts.push((format!("and {} more files", files.len() - MOST_FILES), None));
        }
        let variables = spec.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let variables = variables.collect::<Vec<_>>().join(", ");
        scripts.extend((!variables.is_empty()).then(|| (format!("variables: {variables}"), None)));
        let heading = match &spec.description {
            Some(description) => format!("The workload {name}: {description}"),
            None => format!("The workload {name}:"),
        };
        all.push(Work { heading, scripts });
    }
    (all, attachments)
}

/// The scripts that the measured cells name, each with its role. What is timed comes first.
fn files(result: &RunResult, workload: &Workload) -> Vec<(String, String)> {
    let cells = || result.design.cells.iter().filter(|cell| cell.workload == workload.name);
    let (mut spec, mut files) = (workload.spec.clone(), Vec::new());
    for key in FILE_KEYS.iter().filter(|key| key.kind != FileKind::Data) {
        let role = match key.path {
            "script" | "scripts" | "statement" => TIMED,
            "query" => "the query that gives the values",
            "reset" => "untimed, to undo its changes",
            "after_open" => "untimed, once the sessions are open",
            "background.hold" => "other sessions, once",
            "background.script" => "other sessions, repeatedly",
            "recovery" | "backlog" => "the writes whose replay is timed",
            "nodes.setup" => "setup of another node",
            other => other,
        };
        for written in (key.names)(&mut spec) {
            let cells = cells().take(if written.contains('{') { usize::MAX } else { 1 });
            let names = cells.map(|cell| workload.file_name(&cell.axes, key.kind, written));
            files.extend(names.map(|name| (role.to_owned(), name)));
        }
    }
    distinct(files)
}

/// Without the lines of comment, which would read as SQL once they are wrapped.
fn short(content: &[u8]) -> Option<String> {
    let text = str::from_utf8(content).ok().filter(|_| content.len() <= SCRIPT_LINES * 200)?;
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with("--");
    let lines: Vec<&str> = text.lines().filter(is_code).collect();
    (lines.len() <= SCRIPT_LINES && lines.iter().all(|line| line.is_ascii()))
        .then(|| lines.join("\n"))
}
