use crate::support::*;
use patchbench_intake::patch::{self, Series};
use patchbench_intake::{Entry, Error};
use patchbench_model::{Files, Patch};

/// Files that each hold a patch of their own.
fn distinct(names: &[&str]) -> Files {
    names.iter().map(|name| ((*name).into(), diff("a", name).as_str().into())).collect()
}

fn line(name: &str, patches: &[Patch]) -> String {
    patches.iter().fold(format!("{name}:"), |line, patch| format!("{line} {}", patch.name))
}

fn outline(series: Result<Vec<Series>, Error>) -> Vec<String> {
    series.unwrap().iter().map(|series| line(&series.name, &series.patches)).collect()
}

fn folder(files: Files) -> Result<Vec<Series>, Error> {
    patch::series(&[("patches".into(), Entry::Folder(files))])
}

fn variants(name: &str, list: &[&str], files: &Files) -> Vec<String> {
    let plan = plan(&with_variant(name, &format!("patches = {list:?}")), files).unwrap();
    plan.variants[1..].iter().map(|variant| line(&variant.name, &variant.patches)).collect()
}

#[test]
fn a_folder_is_sorted_by_version_and_number() {
    let mut files = distinct(&[
        "v10-0001-a.patch",
        "nocfbot-v2-0002-b.txt",
        "v2-0001-a.patch",
        "v2-0000-cover-letter.patch",
        "0001-a-v9.diff",
        "v20251016-0001-a.patch",
        "v3/0001-a.patch",
        "0001-a.patch",
        "v2-0001-a.patch.orig",
        "regression.diffs",
    ]);
    files.insert("README".into(), "Try these.".into());
    let expected = [
        "v1: 0001-a.patch",
        "v2: v2-0001-a.patch nocfbot-v2-0002-b.txt",
        "v3: 0001-a.patch",
        "v9: 0001-a-v9.diff",
        "v10: v10-0001-a.patch",
        "v20251016: v20251016-0001-a.patch",
    ];
    assert_eq!(outline(folder(files)), expected);
}

#[test]
fn a_word_of_the_title_is_not_a_version() {
    let titled = format!("Subject: [PATCH 1/2] Add protocol v4\n\n{}", diff("a", "b"));
    let files = files(&[("0001-Add-protocol-v4.patch", titled), ("0002-x.patch", diff("b", "c"))]);
    assert_eq!(outline(folder(files)), ["patched: 0001-Add-protocol-v4.patch 0002-x.patch"]);
}

#[test]
fn a_thread_gives_each_version_that_was_posted() {
    let thread = [
        mail_with("Faster", &[("v1-0001-a.patch", diff("a", "1"))]),
        mail("Re: Faster", "", &format!("How about\n{}", diff("a", "aside"))),
        mail_with(
            "Re: Faster",
            &[("v2-0002-b.patch", diff("2", "3")), ("v2-0001-a.patch", diff("a", "2"))],
        ),
        mail("[PATCH v3 0/2] Faster", "", &diff("inter", "diff")),
        mail("[PATCH v3 2/2] Second", "", &diff("4", "5")),
        mail("[PATCH v3 1/2] =?UTF-8?Q?Caf=C3=A9?=", "", &diff("a", "4")),
        mail_with("Re: Faster", &[("v1-0001-a.patch", diff("a", "mended"))]),
    ];
    let expected = [
        "v1: v1-0001-a.patch",
        "v1-2: v1-0001-a.patch",
        "v2: v2-0001-a.patch v2-0002-b.patch",
        "v3: v3-0001-café.patch v3-0002-second.patch",
    ];
    assert_eq!(outline(read("thread.mbox", thread.concat())), expected);
}

#[test]
fn an_attachments_name_may_be_encoded_and_split() {
    let name = "filename*0*=UTF-8''v4-0001-caf%C3%A9;\n filename*1*=.patch";
    let mail = mail_with("x", &[("NAME", diff("a", "b"))]).replace("filename=\"NAME\"", name);
    assert_eq!(outline(read("x.eml", mail)), ["v4: v4-0001-café.patch"]);
}

#[test]
fn an_unclear_or_incomplete_series_is_refused() {
    refused(folder(distinct(&["0001-a.patch", "0001-b.patch"])), "both number 1");
    let part = |n: u32| mail(&format!("[PATCH {n}/3] Part"), "", &diff("a", &n.to_string()));
    refused(read("thread.mbox", part(1) + &part(3)), "missing");
    refused(read("thread.mbox", part(1) + &part(2)), "missing");
    refused(
        folder(files(&[("0001-a.patch", &*diff("a", "b")), ("0002-b.patch", "")])),
        "no unified",
    );
}

#[test]
fn a_list_stacks_in_its_order_unless_it_holds_versions_of_one_patch() {
    let files = distinct(&["v5-0002-theirs.patch", "v1-0001-a.patch", "v2-0001-a.patch"]);
    let (theirs, v1, v2) = ("v5-0002-theirs.patch", "v1-0001-a.patch", "v2-0001-a.patch");
    assert_eq!(variants("mine", &[theirs, v1], &files), [format!("mine: {theirs} {v1}")]);
    assert_eq!(variants("patched", &[theirs, v2], &files), [format!("v2: {theirs} {v2}")]);
    assert_eq!(
        variants("mine", &[v1, v2], &files),
        [format!("mine-v1: {v1}"), format!("mine-v2: {v2}")]
    );
    let stacked = [format!("v1: {theirs} {v1}"), format!("v2: {theirs} {v2}")];
    assert_eq!(variants("patched", &[theirs, v1, v2], &files), stacked);
}

#[test]
fn every_version_in_a_folder_stacks_on_what_comes_before() {
    let files = distinct(&["theirs/0001-t.patch", "mine/v1-a.patch", "mine/v2-b.patch"]);
    let expected = ["v1: 0001-t.patch v1-a.patch", "v2: 0001-t.patch v2-b.patch"];
    assert_eq!(variants("patched", &["theirs/", "mine"], &files), expected);
}
