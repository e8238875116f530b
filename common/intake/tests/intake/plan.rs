use crate::support::*;
use patchbench_intake::{Entry, Reader, Selection, spec, thread, unplan, validate};
use patchbench_model::{Files, Measure, Plan, Source, Value, builtin};

fn inputs() -> Files {
    let titled = |subject, diff| format!("Subject: [PATCH] {subject}\n\n{diff}");
    files(&[
        ("shared.patch", diff("a", "b")),
        ("v3/0001-a.patch", titled("Merge entries", diff("b", "c"))),
        ("v3/0002-b.patch", titled("Tidy up", diff("c", "d"))),
        ("q.sql", "SELECT :width;\n".into()),
        ("../q.sql", "SELECT 2;\n".into()),
        ("/abs/8.sql", "SELECT 8;\n".into()),
        ("reset.sql", "SELECT 'mine';\n".into()),
        ("data.csv", "1\r\n".into()),
        ("ext/Makefile", "MODULES = x\n".into()),
        ("ext/x.o", "stale".into()),
        ("notes.txt", "No diff here.\n".into()),
    ])
}

/// Plans the spec, and checks that the plan survives storage and `unplan`.
#[track_caller]
fn planned(text: &str) -> Plan {
    let plan = plan(text, &inputs()).unwrap();
    assert_eq!(serde_json::from_str::<Plan>(&serde_json::to_string(&plan).unwrap()).unwrap(), plan);
    let (spec, files) = unplan(&plan);
    assert_eq!(crate::support::plan(&spec::to_toml(&spec), &files).unwrap(), plan);
    plan
}

fn names(plan: &Plan) -> Vec<&str> {
    plan.variants.iter().map(|variant| variant.name.as_str()).collect()
}

#[test]
fn variants_inherit_from_the_base() {
    let plan = planned(&format!(
        "{BASE}patches = 'shared.patch'\nconfigure = '--a'\nsettings = {{ Work_Mem = '1MB', jit = false }}
         [variants.v3]\npatches = 'v3/'\nconfigure = ['--b --c']\nsettings = {{ work_mem = '2MB' }}
         {WORKLOAD}"
    ));
    assert_eq!((names(&plan), plan.name_base_by_version), (vec!["base", "v3"], true));
    assert_eq!((plan.title.as_str(), &plan.measure), ("Merge entries", &Measure::default()));
    let v3 = &plan.variants[1];
    assert_eq!((v3.patches.len(), v3.configure.join(" ")), (3, "--a --b --c".into()));
    assert_eq!((v3.settings.len(), v3.settings["work_mem"].to_string()), (2, "2MB".into()));
}

#[test]
fn each_patch_and_control_add_variants() {
    let measure = "[measure]\neach_patch = true\ncontrol = true\nrounds = 3\n";
    let plan = planned(&(with_variant("v3", "patches = 'v3'") + measure));
    assert_eq!(names(&plan), ["base", "v3-p1", "v3-p2", "control"]);
    let follows: Vec<_> = plan.variants.iter().map(|variant| variant.follows.as_deref()).collect();
    assert_eq!(follows, [None, Some("base"), Some("v3-p1"), None]);
    assert!(plan.variants[3].is_control_of(&plan.variants[0]));
}

#[test]
fn git_bases() {
    let plan = planned(&format!("[base]\nref = 'master'\n[measure]\ncontrol = true\n{WORKLOAD}"));
    assert_eq!(plan.source, Source::Git { address: None, git_ref: Some("master".into()) });
    assert_eq!((names(&plan), plan.name_base_by_version), (vec!["master", "control"], false));
    let plan =
        planned(&format!("[base]\ngit = '../pg'\n[variants.mine]\nref = 'cf/1'\n{WORKLOAD}"));
    assert_eq!(plan.source, Source::Git { address: Some("../pg".into()), git_ref: None });
}

#[test]
fn every_builtin_plans_and_comes_back_as_use() {
    for name in builtin::names() {
        let (spec, files) = unplan(&planned(&with_workload(&format!("use = '{name}'"))));
        assert!(spec::to_toml(&spec).ends_with(&format!("[[workloads]]\nuse = \"{name}\"\n")));
        assert!(files.is_empty());
    }
}

#[test]
fn a_builtin_takes_the_users_axes_settings_and_files() {
    let keys = "use = 'copy'\nclients = 2\nreset = 'reset.sql'\nsettings = { jit = 'off' }
                axes = { rows = '1k', table = 'logged' }";
    let workload = planned(&with_workload(keys)).workloads.remove(0);
    let [cell] = &workload.cells()[..] else { panic!("expected one cell") };
    let work = workload.work(cell).unwrap();
    assert_eq!((work.clients, work.settings.len(), &*work.variables["rows"]), (2, 2, "1000"));
    assert_eq!(
        Vec::from_iter(workload.files.keys()),
        ["copy.sql", "file.sql", "logged.sql", "reset.sql"]
    );
    assert_eq!(workload.files["reset.sql"].text(), "SELECT 'mine';\n");
}

#[test]
fn files_get_safe_names_that_do_not_collide() {
    let keys = "scripts = ['./q.sql@9', '../q.sql@1']\nsetup = '/abs/{width}.sql'\naxes.width = 8
                files = 'data.csv'\nextension = 'ext/'\nbackground = { hold = 'reset.sql' }";
    let workload = planned(&with_workload(keys)).workloads.remove(0);
    assert_eq!(workload.spec.scripts.0, ["q.sql@9", "2/q.sql@1"]);
    let names = ["2/q.sql", "8.sql", "data.csv", "ext/Makefile", "q.sql", "reset.sql"];
    assert_eq!(Vec::from_iter(workload.files.keys()), names);
    assert_eq!(
        (workload.files["2/q.sql"].text(), workload.files["data.csv"].text()),
        ("SELECT 2;\n".into(), "1\r\n".into())
    );
}

#[test]
fn scripts_are_cleaned_outside_their_quotes() {
    let written = "\u{feff}-- don't\r\nSELECT~'a~b', E'\\'~',~‘c’;\r\nDO~$$BEGIN~NULL;~END$$;\r\n\
                   SELECT $q$it's$q$,~1;\r\nCOPY t FROM stdin;\r\nx~'\r\n\\.\r\nSELECT~1;";
    let clean = "-- don't\nSELECT 'a~b', E'\\'~', 'c';\nDO $$BEGIN NULL; END$$;\n\
                 SELECT $q$it's$q$, 1;\nCOPY t FROM stdin;\nx~'\n\\.\nSELECT 1;\n";
    let files = files(&[("q.sql", utf16(&written.replace('~', "\u{a0}")))]);
    let plan = plan(&with_workload("script = 'q.sql'"), &files).unwrap();
    assert_eq!(plan.workloads[0].files["q.sql"].text(), clean.replace('~', "\u{a0}"));
}

#[test]
fn a_typographic_dash_in_a_script_is_ambiguous() {
    let files = files(&[("q.sql", "SELECT '–'; -- –\nSELECT 2 – 1;")]);
    refused(plan(&with_workload("script = 'q.sql'"), &files), "q.sql:2: `–` could stand for");
}

#[test]
fn the_command_line_selects() {
    let text = with_workload("script = 'q.sql'\n[variants.other]\npatches = 'absent.patch'");
    let select = |variant: &str, workloads: &[&str], axis: &str| {
        let selection = Selection {
            variants: vec![variant.into()],
            workloads: workloads.iter().map(|name| (*name).into()).collect(),
            axes: vec![spec::axis(axis).unwrap()],
        };
        plan_with(&text, &inputs(), &selection)
    };
    let plan = select("same", &["q", "tpcb"], "clients=2,3,5").unwrap();
    assert_eq!((names(&plan), plan.cell_count()), (vec!["base", "same"], 6));
    refused(select("sme", &[], "clients=1"), "Known: base, same, other");
    refused(select("same", &["cpy"], "clients=1"), "did you mean `copy`?");
    refused(select("same", &["copy"], "row=1"), "did you mean `rows`?");
    refused(select("same", &["multi-insert"], "clients=2"), "unknown axis `clients`");
}

#[test]
fn errors_point_at_their_key_and_line() {
    let variant = |keys| (with_variant("\"v1.1\"", keys), 4, "variants.v1.1.");
    let workload = |keys| (with_workload(keys), 5, "workloads.0.");
    let measure =
        |keys| (format!("[measure]\n{keys}\n{}", with_variant("same", "")), 2, "measure.");
    for ((text, line, table), key, words) in [
        (variant("patches = 'absent.patch'"), "patches", "absent.patch"),
        (variant("patches = 'notes.txt'"), "patches", "no patch in notes.txt"),
        (variant("patches = 'v3'\ninstall = '/pg'"), "patches", "prebuilt"),
        (variant("ref = 'mine'"), "ref", "needs a git base"),
        (variant("release = 'latest'"), "release", "not a release"),
        (variant("dir = 'pg'\nrelease = 17"), "dir", "both `release` and `dir`"),
        (variant("dir = 'pg'\ninstall = '/pg'"), "dir", "prebuilt"),
        (variant("ref = '--all'"), "ref", "start with `-`"),
        (variant("configure = '–with-llvm'"), "configure", "plain hyphens"),
        (variant("env = { 'A=B' = 1 }"), "env.A=B", "cannot be a name"),
        (variant("settings.port = 1"), "settings.port", "private socket"),
        (variant("settings.jit = \"on\\nport = 1\""), "settings.jit", "line break"),
        (workload("use = 'cpy'"), "use", "did you mean `copy`?"),
        (workload("axes.table = 'temp'\nuse = 'copy'"), "axes.table", "Known: logged, unlogged"),
        (workload("axes.table = 'reset'\nuse = 'copy'"), "axes.table", "Known: logged, unlogged"),
        (workload("axes.row = 1\nuse = 'copy'"), "axes.row", "did you mean `rows`?"),
        (workload("axes.rows = '1k,1000'\nuse = 'copy'"), "axes.rows", "twice"),
        (workload("axes.rows = []\nuse = 'copy'"), "axes.rows", "no values"),
        (workload("axes.clients = 0\nuse = 'copy'"), "axes.clients", "1 or more"),
        (workload("axes.client = 4\nscript = 'q.sql'"), "axes.client", "did you mean `clients`?"),
        (workload("axes.clients = 4\nclients = 2\nscript = 'q.sql'"), "axes.clients", "both"),
        (workload("setup = 'absent.sql'\nscript = 'q.sql'"), "setup", "absent.sql"),
        (workload("query = 'q.sql'"), "query", "needs `metrics`"),
        (workload("name = '../x'\nuse = 'copy'"), "name", "cannot be a name"),
        (measure("rounds = 3\nbudget = '1m'"), "rounds", "fixed count"),
        (measure("duration = '1.5s'\nmode = 'isolated'"), "duration", "whole seconds"),
    ] {
        let error = refused(plan(&text, &inputs()), words);
        assert_eq!((error.key, error.line), (Some(format!("{table}{key}")), Some(line)), "{words}");
    }
    refused(plan(&format!("{BASE}{WORKLOAD}"), &inputs()), "add [variants.NAME]");
    refused(plan(&(with_variant("same", "") + WORKLOAD), &inputs()), "two workloads");
    refused(plan(&with_variant("base", ""), &inputs()), "two variants");
    refused(
        plan(&with_variant("x", "[evidence]\nlog_patterns = '('"), &inputs()),
        "regular expression",
    );
    refused(plan(&format!("{BASE}dir = 'pg'"), &inputs()), "bench.toml:3: the base has both");
}

#[test]
fn a_plan_that_arrives_as_json_is_checked() {
    let spoilers: [fn(&mut Plan); 6] = [
        |plan| plan.workloads[0].files.extend(files(&[("../x", "")])),
        |plan| plan.workloads[0].files.clear(),
        |plan| plan.workloads[0].spec.contrib.0.push("../x".into()),
        |plan| plan.variants.clear(),
        |plan| plan.thread = Some("javascript:x".into()),
        |plan| drop(plan.variants[1].settings.insert("a b".into(), Value::Int(1))),
    ];
    let sound = planned(&with_variant("same", ""));
    for (index, spoil) in spoilers.iter().enumerate() {
        let mut plan = sound.clone();
        spoil(&mut plan);
        assert!(validate(&plan).is_err(), "spoiler {index}");
    }
}

#[test]
fn uploads_match_by_path_folder_or_unique_name() {
    let uploads = files(&[("v1/fix.patch", "1"), ("v2/fix.patch", "2"), ("q.sql", "q")]);
    assert_eq!(uploads.read("../sql/q.sql"), Ok(Entry::File("q".into())));
    assert_eq!(uploads.read("./v2/"), Ok(Entry::Folder(files(&[("fix.patch", "2")]))));
    assert!(uploads.read("fix.patch").unwrap_err().contains("could be"));
    assert!(uploads.read("v3/fix.patch").unwrap_err().contains("not among"));
}

#[test]
fn one_thread_has_one_spelling() {
    for written in ["4321", "CF #4321", "https://commitfest.postgresql.org/50/4321/"] {
        assert_eq!(thread(written).unwrap(), "4321");
    }
    let flat = "https://www.postgresql.org/message-id/flat/A+b@example.org";
    for written in [flat, "http://postgr.es/m/A%2Bb%40example.org#top"] {
        assert_eq!(thread(written).unwrap(), flat);
    }
}
