//! Each file gets to the place that it is meant for, and a download comes back as it was.

use super::*;
use std::io::Read;

const OWN_SCRIPT: &str = "base.release = 18\nmeasure.control = true\n\
    [[workloads]]\nname = 'first'\nscript = 'pasted/script.sql'\nwarmup = '1s'\n";

fn blank() -> Form {
    Form::blank(ANYTHING)
}

/// Each variant with the lines that its patches add.
fn variants(plan: &Plan) -> Vec<String> {
    let describe = |variant: &patchbench_model::Variant| {
        let added =
            variant.patches.iter().map(|it| it.content.text().lines().last().unwrap().to_owned());
        format!("{} {}", variant.name, added.collect::<String>())
    };
    plan.variants[1..].iter().map(describe).collect()
}

fn scripts(plan: &Plan) -> Vec<String> {
    let script = |it: &patchbench_model::Workload| {
        format!("{}: {}", it.name, it.files[it.spec.script.as_ref().unwrap()].text().trim())
    };
    plan.workloads.iter().map(script).collect()
}

fn members(archive: &[u8]) -> Vec<(String, String)> {
    let mut archive = tar::Archive::new(archive);
    let entries = archive.entries().unwrap().map(|entry| {
        let (mut entry, mut text) = (entry.unwrap(), String::new());
        entry.read_to_string(&mut text).unwrap();
        (entry.path().unwrap().display().to_string(), text)
    });
    entries.collect()
}

fn dropping_all(form: &Form, files: &[(String, String)]) -> Form {
    dropping(form, &Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))))
}

fn loose(archive: &[u8]) -> Vec<(String, String)> {
    let bare = |(path, text): (String, String)| (path.rsplit('/').next().unwrap().to_owned(), text);
    members(archive).into_iter().map(bare).collect()
}

fn two_versions() -> Form {
    dropping(&blank(), &[("v1/0001-x.patch", &diff("one")), ("v3/0001-x.patch", &diff("three"))])
}

#[test]
fn a_pasted_script_never_takes_the_place_of_a_specs_own() {
    let spec = [("bench.toml", OWN_SCRIPT), ("script.sql", "SELECT 1;")];
    let pasted = [("pasted.script", "SELECT 2;")];
    for form in
        [typing(&dropping(&blank(), &spec), &pasted), dropping(&typing(&blank(), &pasted), &spec)]
    {
        let plan = queued(&form, "schedule");
        assert_eq!(scripts(&plan), ["first: SELECT 1;", "script: SELECT 2;"]);
        let again = typing(&Form::again(&plan, "", ANYTHING), &[("pasted.script", "SELECT 3;")]);
        assert_eq!(scripts(&queued(&again, "schedule")), ["first: SELECT 1;", "script: SELECT 3;"]);
    }
}

#[test]
fn workloads_that_share_a_script_stay_two() {
    let toml = "base.release = 18\nmeasure.control = true\nworkloads = [\
        { name = 'a', script = 'pasted/q.sql' }, { name = 'b', script = 'pasted/q.sql', protocol = 'prepared' }]";
    let form = dropping(&blank(), &[("bench.toml", toml), ("q.sql", "SELECT 1;")]);
    let plan = queued(&dropping(&form, &[("fix.patch", &diff("a"))]), "schedule");
    assert_eq!(scripts(&plan), ["a: SELECT 1;", "b: SELECT 1;"]);
    assert_eq!(scripts(&queued(&Form::again(&plan, "", ANYTHING), "schedule")), scripts(&plan));
}

#[test]
fn a_setup_for_the_shell_stays_one_when_run_again() {
    let toml = "base.release = 18\nmeasure.control = true\n[[workloads]]\nscript = 'q.sql'\nsetup = 'load.sh'";
    let files = [("bench.toml", toml), ("q.sql", "SELECT 1;"), ("load.sh", "true\n")];
    let plan = queued(&dropping(&blank(), &files), "schedule");
    assert_eq!(queued(&Form::again(&plan, "", ANYTHING), "schedule"), plan);
}

#[test]
fn a_download_comes_back_the_same_in_every_shape() {
    let form =
        dropping(&two_versions(), &[("bench.toml", OWN_SCRIPT), ("script.sql", "SELECT 1;")]);
    let typed = [
        (&*field_of("join-hash"), "true"),
        ("pasted.script", "SELECT * FROM t LIMIT :n;\r\n"),
        ("pasted.setup", "CREATE TABLE t ();"),
        ("pasted.axes", "n = 1, 1k"),
        ("variants.1.settings", "work_mem = 1GB"),
    ];
    let form = typing(&form, &typed);
    let (archive, plan) = (form.archive().unwrap(), queued(&form, "schedule"));
    assert_eq!(variants(&plan), ["v1 +one", "v3 +three", "control "]);

    let tar =
        |form: &Form| send_parts(form, &[], vec![file("upload", "bench (1).tar", &archive)]).0;
    let mut reversed = loose(&archive);
    reversed.reverse();
    let one_by_one = |files: &[(String, String)]| {
        files.chunks(1).fold(blank(), |form, it| dropping_all(&form, it))
    };
    for (shape, back) in [
        ("the tar", tar(&blank())),
        ("the tar, on the form that it came from", tar(&form)),
        ("the folder", dropping_all(&blank(), &members(&archive))),
        ("loose files", dropping_all(&blank(), &loose(&archive))),
        ("loose files, reversed", dropping_all(&blank(), &reversed)),
        ("one by one", one_by_one(&reversed)),
    ] {
        assert_eq!(problems(&back), [""; 0], "{shape}");
        assert_eq!(texts(&back, "[name='pasted.setup']"), ["CREATE TABLE t ();"], "{shape}");
        assert_eq!(members(&back.archive().unwrap()), members(&archive), "{shape}");
        assert_eq!(queued(&back, "schedule"), plan, "{shape}");
    }
}

#[test]
fn a_downloaded_spec_never_takes_another_patch_of_the_same_name() {
    let download = |line| dropping(&blank(), &[("fix.patch", &diff(line))]);
    let mut files = loose(&download("new").archive().unwrap());
    let spec = files.split_off(1);
    let form = dropping_all(&download("old"), &spec);
    assert_eq!(send(&form, &[("do", "review")], &[]).1, Wish::Preview);
    assert_eq!(variants(&queued(&dropping_all(&form, &files), "review")), ["patched +new"]);
}

#[test]
fn files_that_could_swap_are_refused_and_can_be_chosen_by_path() {
    let toml = "base.release = 18\n\
        variants = { v1.patches = ['v1/0001-x.patch'], v3.patches = ['v3/0001-x.patch'] }";
    let (one, three) = (diff("one"), diff("three"));
    let form = dropping(
        &blank(),
        &[("bench.toml", toml), ("0001-x.patch", &three), ("0001-x.patch", &one)],
    );
    assert!(problems(&form)[0].contains("could be v1/0001-x.patch or v3/0001-x.patch"));
    assert_eq!(texts(&form, ".missing:has([name='file:v3/0001-x.patch'])").len(), 1);
    let chosen =
        |version, text| file(&format!("file:{version}/0001-x.patch"), "0001-x.patch", text);
    let (form, _) = send_parts(&form, &[], vec![chosen("v3", &three), chosen("v1", &one)]);
    assert_eq!(variants(&queued(&form, "review")), ["v1 +one", "v3 +three"]);
}

#[test]
fn a_spec_that_names_the_forms_own_paths_swaps_no_versions() {
    let paths = Vec::from_iter(two_versions().files().keys().cloned());
    for (first, second) in [(&paths[0], &paths[1]), (&paths[1], &paths[0])] {
        let toml = format!("variants = {{ v1.patches = ['{first}'], v3.patches = ['{second}'] }}");
        let form = dropping(&two_versions(), &[("bench.toml", &toml)]);
        assert_eq!(variants(&queued(&form, "review")), ["v1 +one", "v3 +three"]);
    }
}

#[test]
fn a_new_version_stays_out_of_the_folder_that_a_spec_names() {
    let spec = "base.release = 18\nvariants.old.patches = ['patches']";
    let form =
        dropping(&blank(), &[("b/bench.toml", spec), ("b/patches/0001-x.patch", &diff("one"))]);
    let form = dropping(&form, &[("v2-0001-x.patch", &diff("two"))]);
    assert_eq!(variants(&queued(&form, "review")), ["old +one", "v2 +two"]);
}

#[test]
fn a_version_that_is_there_under_another_name_is_not_stacked() {
    let form = dropping(&blank(), &[("v3-0001-x.patch", &diff("three"))]);
    for name in ["v3-0001-x (1).patch", "v3-0002-renamed.patch", "saved.diff"] {
        let form = dropping(&form, &[(name, &diff("three"))]);
        assert!(problems(&form)[0].contains("already there, in `v3`"), "{name}");
        assert_eq!(variants(&queued(&form, "review")), ["v3 +three"]);
    }
}

#[test]
fn a_dropped_spec_keeps_what_it_does_not_speak_of() {
    let typed = [
        ("title", "Mine"),
        ("base.release", "17"),
        ("variants.0.cflags", "-O3"),
        (&field_of("tpcb"), "true"),
    ];
    let spec = "[[workloads]]\nuse = 'copy'\n[measure]\nrounds = 3";
    let form = dropping(&typing(&two_versions(), &typed), &[("more.toml", spec)]);
    let plan = queued(&form, "schedule");
    assert_eq!(variants(&plan), ["v1 +one", "v3 +three"]);
    assert_eq!((&*plan.title, plan.variants[1].cflags.as_deref()), ("Mine", Some("-O3")));
    assert_eq!(texts(&form, "#base-name, #workload-names"), ["17", "copy, tpcb"]);

    let broken = dropping(&form, &[("broken.toml", "[[[")]);
    assert!(problems(&broken)[0].contains("broken.toml"));
    assert_eq!(queued(&broken, "schedule"), plan);
}

#[test]
fn a_file_that_nothing_names_is_refused_also_beside_a_spec() {
    let form = dropping(&blank(), &[("bench.toml", OWN_SCRIPT), ("script.sql", "SELECT 1;")]);
    let refusal = "notes.txt: there is no patch in this file, and no workload names it";
    assert_eq!(problems(&dropping(&form, &[("notes.txt", "hello")])), [refusal]);
    let many = Vec::from_iter((0..25).map(|n| (format!("{n}.txt"), "hello".to_owned())));
    assert!(problems(&dropping_all(&form, &many))[0].ends_with("\nand 15 more"));
}
