//! Where clients run, and how little a round does beside its trials.

use crate::support::Project;
use crate::{measured, samples, twins};
use patchbench_model::Mode;
use patchbench_model::metrics::{LATENCY_MEAN, TPS};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;

/// A file that outlasts restores, to which statements append lines.
struct Diary(tempfile::TempDir);

impl Diary {
    fn new() -> Self {
        let open_to_all = std::fs::Permissions::from_mode(0o777);
        let folder = tempfile::tempdir_in("/var/tmp").unwrap();
        std::fs::set_permissions(folder.path(), open_to_all).unwrap();
        Self(folder)
    }

    fn note(&self, value: &str) -> String {
        format!("COPY (SELECT {value}) TO PROGRAM 'cat >> {}/lines';", self.0.path().display())
    }

    fn take(&self) -> Vec<String> {
        let path = self.0.path().join("lines");
        let text = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        text.lines().map(Into::into).collect()
    }
}

const OWN_CPUS: &str =
    r"substring(pg_read_file('/proc/self/status'), 'Cpus_allowed_list:\s*(\S+)')";
const START: &str = "pg_postmaster_start_time()";

fn footer(project: &Project) -> String {
    project.run("report r.json --format json").exits(0).json()["footer"].to_string()
}

#[test]
fn several_clients_are_spread_evenly_with_their_backends_unless_pinning_is_off() {
    let (project, diary) = (twins("script = 'q.sql'\nreset = 'r.sql'\nclients = 4"), Diary::new());
    project.write("q.sql", diary.note(&format!("{START}, :client_id, {OWN_CPUS}")));
    project.write("r.sql", "SELECT 1;");
    // The trial's nodes are the last to start.
    let places_in_trial = || {
        let lines = diary.take();
        let last_start = lines.iter().filter_map(|line| line.split('\t').next()).max().unwrap();
        let own =
            lines.iter().filter_map(|line| line.strip_prefix(last_start)?.trim().split_once('\t'));
        BTreeSet::from_iter(own.map(|(client, cpus)| (client.to_owned(), cpus.to_owned())))
    };
    project.run("run --mode paired --out r.json").exits(0);
    let (cpus, places) = (&project.result("r.json").evidence[0].pinned_cpus, places_in_trial());
    assert_eq!(cpus.len(), std::thread::available_parallelism().unwrap().get().min(4));
    assert_eq!(places.len(), 4, "a client keeps its CPU across a reset: {places:?}");
    for cpu in cpus {
        let clients = places.iter().filter(|(_, own)| *own == cpu.to_string()).count();
        assert!(clients.abs_diff(4 / cpus.len()) <= 4 % cpus.len() && clients > 0, "{places:?}");
    }
    assert!(footer(&project).contains("each client shares a CPU with its backend, over CPU"));

    project.run("run --mode paired --pinning off --out r.json").exits(0);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let is_ours = |cpus: &str| status.contains(&format!("Cpus_allowed_list:\t{cpus}\n"));
    assert!(places_in_trial().iter().all(|(_, cpus)| is_ours(cpus)));
    assert!(footer(&project).contains("pinning is off"));
}

#[test]
fn one_start_serves_the_cells_that_differ_only_in_their_clients() {
    let project =
        twins("script = 'q.sql'\nreset = 'r.sql'\naxes = { size = [1, 2], clients = [1, 2] }");
    let diary = Diary::new();
    project.write("q.sql", diary.note(&format!("{START}, :size || 'x' || :clients")));
    project.write("r.sql", "SELECT 1;");
    project.run("run --rounds 2 --mode paired").exits(0);
    let (lines, mut cells_by_start) = (diary.take(), BTreeMap::<_, BTreeSet<_>>::new());
    for (start, cell) in lines.iter().filter_map(|line| line.split_once('\t')) {
        cells_by_start.entry(start).or_default().insert(cell);
    }
    let shared = cells_by_start.into_values().filter(|cells| cells.len() > 1);
    let shared = Vec::from_iter(shared.map(|cells| Vec::from_iter(cells).join(" ")));
    assert_eq!(shared, ["1x1 1x2", "1x1 1x2", "2x1 2x2", "2x1 2x2"]);
}

#[test]
fn a_cell_that_takes_over_a_start_needs_no_reset_of_its_own_unless_a_warm_up_is_asked_for() {
    for (keys, expected) in [("", 2), ("warmup = '30ms'", 3)] {
        let project = twins(&format!(
            "script = 'q.sql'\nreset = 'r.sql'\naxes = {{ clients = [1, 2] }}\n{keys}"
        ));
        let diary = Diary::new();
        project.write("q.sql", "SELECT 1;").write("r.sql", diary.note(START));
        project.run("run --rounds 2 --mode paired").exits(0);
        // The last start has served both cells: the first's warm-up and its trial were each reset.
        let starts = diary.take();
        let resets = starts.iter().filter(|start| Some(*start) == starts.last()).count();
        assert_eq!(resets, expected, "{keys}");
    }
}

#[test]
fn a_long_statement_gets_no_warm_up_and_one_probe() {
    let (project, diary) = (twins("statement = 'q.sql'"), Diary::new());
    project.write("q.sql", diary.note("1 FROM pg_sleep(1.5)"));
    let result = measured(&project);
    assert_eq!((result.trials.len(), result.trials[0].mode), (2, Some(Mode::Paired)));
    assert_eq!(diary.take().len(), 2 + 2 + 2, "two on the base, then a probe and a trial of each");
    assert!(result.evidence.iter().all(|it| it.waits.keys().any(|wait| wait.contains("PgSleep"))));
}

#[test]
fn long_transactions_that_keep_the_cpus_busy_stay_paired_in_batches() {
    let project = twins("script = 'q.sql'\nclients = 4\nsettings = { jit = 'off' }");
    project.write("q.sql", "SELECT count(*) FROM (SELECT generate_series(1, 1500000)) numbers;");
    let result = measured(&project);
    assert_eq!(result.trials[0].mode, Some(Mode::Paired));
    assert!(footer(&project).contains("each turn was one transaction of every client"));
    // Throughput times latency is the number of clients at work. It falls only at a batch's end.
    let (tps, latency) = (samples(&result, TPS)[0], samples(&result, LATENCY_MEAN)[0]);
    assert!((2.0..6.0).contains(&(tps * latency / 1e3)), "{tps} tps at {latency} ms");
}
