//! The kinds of workload, and the keys that each takes.

use crate::support::*;
use patchbench_intake::{Selection, spec};
use patchbench_model::workload::Timed;
use patchbench_model::{Files, Workload};

const STANDBY: &str = "nodes.s.role = 'standby'";

fn scripts() -> Files {
    let sql = ["q.sql", "setup.sql", "node.sql"].map(|name| (name, "SELECT 1;"));
    let others =
        [("load.sh", "echo “a” – $rows\r\n"), ("empty.sql", "-- later\n"), ("t.csv", "1\r\n")];
    files(&[&sql[..], &others].concat())
}

fn workload(keys: &str) -> Workload {
    plan_both_ways(&with_workload(keys), &scripts()).workloads.remove(0)
}

fn primary(workload: &Workload) -> Vec<String> {
    workload.metrics().into_iter().filter(|it| it.primary).map(|it| it.name).collect()
}

#[test]
fn each_kind_takes_its_keys_and_refuses_the_others_at_their_lines() {
    let backlog = "backlog = 'q.sql'";
    let kinds = [
        ('s', "script = 'q.sql'"),
        ('s', "scripts = ['q.sql@2']"),
        ('t', "statement = 'q.sql'"),
        ('q', "query = 'q.sql'\nmetrics.n = 'lower'"),
        ('c', "command = 'true'"),
        ('x', "command = 'true'\nstopped = true"),
        ('r', "recovery = 'q.sql'"),
        ('b', backlog),
        ('a', "autovacuum_pass = true"),
    ];
    for (keys, taken_by) in [
        ("setup = ['setup.sql', 'load.sh']", "stqcxrba"),
        ("cache = 'cold'", "stqcxrba"),
        ("primary = ['cpu', 'memory', 'wal', 'instructions']", "stqcxrba"),
        ("restore = 'execution'", "tqcxrba"),
        ("restore = 'trial'", "stqcb"),
        ("clients = 1", "stq"),
        ("threads = 1", "stq"),
        ("protocol = 'prepared'", "stq"),
        ("axes.protocol = 'prepared'", "stq"),
        ("warmup = '1s'", "stq"),
        ("reset_every = '1s'", "stq"),
        ("connect = true", "s"),
        ("rate = 1k", "s"),
        ("latency_limit = '5ms'", "s"),
        ("primary = 'p99.9'", "s"),
        ("primary = 'planning, planner_memory'", "t"),
        ("reset = 'setup.sql'", "stqcb"),
        ("background = { hold = 'q.sql' }", "stqcb"),
        ("after_open = 'q.sql'", "stqcb"),
        ("nodes.p = { role = 'plain', setup = 'node.sql', settings.jit = 'off' }", "stqcb"),
        ("clients_on = 'primary'", "stqc"),
    ] {
        for (letter, kind) in kinds {
            let waits =
                if kind == backlog { format!("wait_for = 's'\n{STANDBY}") } else { "".into() };
            let keys = format!("{keys}\n{kind}\n{waits}");
            if taken_by.contains(letter) {
                workload(&keys);
            } else {
                let error = plan(&with_workload(&keys), &scripts()).expect_err(&keys);
                assert_eq!(error.line, Some(5), "{keys}\n{error}");
            }
        }
    }
}

#[test]
fn a_wrong_combination_names_its_fix() {
    let (command, statement) = ("command = 'true'", "statement = 'q.sql'");
    let metric = "command = 'true'\nmetrics.n = 'lower'";
    let followed = &format!("{statement}\n{STANDBY}");
    for (keys, others, words) in [
        ("rate = 5", statement, "make it a `script`"),
        ("stopped = true", statement, "only for `command`"),
        ("wait_for = 's'", &format!("script = 'q.sql'\n{STANDBY}"), "as a `backlog`"),
        ("backlog = 'q.sql'", "", "wait_for = \"standby\""),
        ("recovery = 'empty.sql'", "", "nothing to measure in empty.sql"),
        ("statement = 'load.sh'", "", "command = \"bash load.sh\""),
        ("command = ' '", "", "is empty"),
        ("command = 'pg_dump –Fc'", "", "plain hyphens"),
        ("command = 'pg_dump -j {job}'", "axes.jobs = 2", "did you mean `jobs`?"),
        ("metrics.n = 'lower'", command, "add it to `patterns`"),
        ("metrics.n = 'lower'", statement, "with `primary`"),
        (r"patterns.n = '(\d+)'", command, "to `metrics`"),
        (r"patterns.n = '\d+'", metric, "exactly one group"),
        (r"patterns.n = '(\d+'", metric, "not a regular expression"),
        ("primary = 'p999'", "script = 'q.sql'", "did you mean `p99`?"),
        ("primary = 'instruction'", command, "did you mean `instructions`?"),
        ("primary = 'late'", "script = 'q.sql'", "add latency_limit"),
        ("primary = ['ms', 'ms']", statement, "twice"),
        ("latency_limit = 10", "script = 'q.sql'", "like 250ms"),
        ("latency_limit = '0ms'", "script = 'q.sql'", "from 1ms"),
        ("rate = 0", "script = 'q.sql'", "transactions a second"),
        ("axes.rate = [1, 2]", "script = 'q.sql'", "add rate = \"{rate}\""),
        ("axes.rate = [1, 2]", "script = 'q.sql'\nrate = 1", "both an axis and a constant"),
        ("warmup = '1s'", "script = 'q.sql'\ncache = 'cold'", "remove one of them"),
        ("settings.autovacuum = 'off'", "autovacuum_pass = true", "remove this setting"),
        ("nodes = ['standby']", statement, "nodes = { NAME = "),
        ("nodes.s = {}", statement, "needs role"),
        ("nodes.s.role = 'stanby'", statement, "did you mean `standby`?"),
        ("nodes.primary.role = 'plain'", statement, "name this node otherwise"),
        ("nodes.s.setup = 'q.sql'", followed, "the workload's `setup`"),
        ("nodes.s.settings.port = 1", followed, "cannot be set"),
        ("nodes.s.settings.jit = '{jit}'", followed, "unknown axis `jit`"),
        ("clients_on = 't'", followed, "unknown node `t`"),
        ("wait_for = 'standby'", statement, "add nodes = { standby = "),
        ("wait_for = 'p'", &format!("{statement}\nnodes.p.role = 'plain'"), "follows no other"),
        ("wait_for = 's'", &format!("{followed}\nclients_on = 's'"), "remove `clients_on`"),
        ("wait_for = 's'", &format!("{followed}\nprimary = 'planning'"), "add ms to `primary`"),
    ] {
        let text = with_workload(&format!("{keys}\n{others}"));
        assert_eq!(refused(plan(&text, &scripts()), words).line, Some(5), "{keys}");
    }
    let two = with_workload("command = 'true'\nrecovery = 'q.sql'");
    assert_eq!(refused(plan(&two, &scripts()), "exactly one of").line, Some(4));
}

#[test]
fn a_command_keeps_the_shells_braces_and_brings_its_files() {
    let line = "psql -v n=${rows} -v m={rows} --file=./q.sql <t.csv >out.txt | awk '{print}'";
    let workload = workload(&format!("command = \"{line}\"\nsetup = 'load.sh'\naxes.rows = 7"));
    let filled = line.replace("m={rows}", "m=7");
    assert_eq!(workload.work(&workload.cells()[0]).unwrap().timed, Timed::Command(filled));
    assert_eq!((&*workload.name, primary(&workload)), ("psql", vec!["ms".to_owned()]));
    assert_eq!(workload.spec.files.0, ["q.sql", "t.csv"]);
    assert_eq!(workload.files["t.csv"].text(), "1\r\n");
    assert_eq!(workload.files["load.sh"].text(), "echo “a” – $rows\n");
}

#[test]
fn any_metric_can_be_primary_and_instructions_come_only_on_request() {
    let patterns = r#"command = 'true'
        metrics = { tps = 'higher', p95 = 'lower' }
        patterns = { tps = "tps = (\S+)", p95 = '95th: (\S+)' }"#;
    assert_eq!(primary(&workload(patterns)), ["tps", "p95"]);
    assert_eq!(primary(&workload(&format!("{patterns}\nprimary = 'p95, ms'"))), ["p95", "ms"]);
    assert_eq!(primary(&workload("use = 'tpcb'\nprimary = p99.9")), ["p99.9"]);
    let has_instructions =
        |keys| workload(keys).metrics().iter().any(|it| it.name == "instructions");
    assert!(!has_instructions("use = 'tpcb'"));
    assert!(has_instructions("use = 'tpcb'\nprimary = ['tps', 'instructions']"));
}

#[test]
fn a_builtin_takes_another_kind() {
    let replaced = workload("use = 'multi-insert'\ncommand = 'psql -f q.sql'");
    assert_eq!(Vec::from_iter(replaced.files.keys()), ["q.sql", "reset.sql", "setup.sql"]);
}

#[test]
fn a_constant_narrows_a_builtins_axis() {
    let workload = workload("use = 'cold-scan'\ncache = 'warm'");
    assert_eq!(workload.cells()[0]["cache"].to_string(), "warm");
}

#[test]
fn the_command_line_varies_a_constant_and_a_shells_variable() {
    for (keys, axis) in [
        ("script = 'q.sql'\nrate = 5", "rate=10,20"),
        ("command = 'pgbench -c $clients'", "clients=10,20"),
        ("command = 'true'\nsetup = 'load.sh'", "rows=10,20"),
    ] {
        let selection = Selection { axes: vec![spec::axis(axis).unwrap()], ..Default::default() };
        let workload =
            &plan_with(&with_workload(keys), &scripts(), &selection).unwrap().workloads[0];
        let [_, second] = &workload.cells()[..] else { panic!("{keys}") };
        let rate = workload.spec.rate.as_ref().map(|_| 20.0);
        assert_eq!(workload.options(second).unwrap().rate, rate);
    }
}
