//! The manual's examples, run as they are written.

use crate::support::{Project, Ran, repository};

/// Only how long they measure is changed.
const BRIEFLY: &str = "--rounds 1 --duration 20ms";

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

#[test]
fn every_agent_command_works() {
    let project = Project::new();
    Ran::of(project.command("cp").arg("-r").arg(repository().join("examples/.")).arg(".")).exits(0);
    for page in ["README.md", "docs/review.md", "docs/workloads.md"] {
        let script = blocks(page, "sh").concat();
        let commands: Vec<_> =
            script.lines().filter_map(|line| line.strip_prefix("agent ")).collect();
        assert!(!commands.is_empty(), "{page}");
        for command in commands {
            let command = command.replace("examples/", "");
            project
                .run(&if command.starts_with("run") {
                    format!("{command} {BRIEFLY}")
                } else {
                    command
                })
                .exits(0);
        }
    }
}

#[test]
fn every_workload_runs() {
    let project = Project::new();
    for sql in blocks("docs/workloads.md", "sql") {
        project.write(sql.lines().next().unwrap().trim_start_matches("-- "), &sql);
    }
    project.write(
        "bench.toml",
        format!("[base]\nrelease = '18'\n{}", blocks("docs/workloads.md", "toml").concat()),
    );
    let report = project
        .run(&format!("run --control --mode paired {BRIEFLY} --format json"))
        .exits(0)
        .json();
    assert_eq!(report["tables"].as_array().unwrap().len(), 5);
}

#[test]
fn every_link_leads_somewhere() {
    let pages =
        std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        pages.chain(["README.md", "examples/README.md"].map(|page| repository().join(page)));
    for page in pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}
