//! `agent shell` opens psql on one variant.

use crate::support::{A_RUN, Project, Running, within};
use rustix::process::Signal;

#[test]
fn psql_meets_the_variant_s_settings_and_the_cell_s_data_and_nothing_stays() {
    let project = Project::prebuilt(
        "[variants.big]\nsettings = { work_mem = '77MB' }\n[variants.other]\n\
         [[workloads]]\nname = 'mine'\nsetup = 'setup.sql'\nscript = 'q.sql'\naxes = { rows = [3, 5] }",
    );
    project.write("setup.sql", "CREATE TABLE t AS SELECT generate_series(1, :rows);");
    project.write("q.sql", "TABLE t;");
    project.run("shell").exits(2).says("there are base, big, other");
    let ask = "-- -At -c \"SELECT current_setting('work_mem'), count(*) FROM t\" -c '\\echo :rows'";
    let ran = project.run(&format!("shell --variant big --axis rows=5 {ask}")).exits(0);
    assert_eq!(ran.says("export PGHOST=").stdout, "77MB|5\n5\n");
    assert_eq!(project.path("scratch").read_dir().unwrap().count(), 0);
}

#[test]
fn it_needs_no_workload_and_leaves_ctrl_c_to_psql() {
    let project = Project::prebuilt("");
    let wait =
        "shell -- -c '\\! touch waiting; while [ -e waiting ]; do sleep 0.1; done' -c 'SELECT 1'";
    let mut running = Running::start(&mut project.agent(wait));
    let waiting = within(A_RUN, "psql", || {
        assert!(running.0.try_wait().unwrap().is_none());
        let files = walkdir::WalkDir::new(project.path("scratch")).max_depth(4).into_iter();
        files.flatten().find(|it| it.file_name() == "waiting")
    });
    running.signal(Signal::INT);
    std::fs::remove_file(waiting.path()).unwrap();
    assert!(running.0.wait().unwrap().success());
    assert_eq!(project.processes(), [""; 0]);
}
