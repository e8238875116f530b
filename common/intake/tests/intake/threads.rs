//! Threads in which a version was not posted whole.

use crate::support::*;
use patchbench_intake::{Error, Selection, old_versions, plan_with_notes, spec};
use patchbench_model::Files;

/// A file as `git format-patch` names and titles it. A total of 0 gives a bare diff.
fn part(version: u32, number: u32, total: u32) -> (String, String) {
    let subject = format!("Subject: [PATCH v{version} {number}/{total}] Step {number}\n\n");
    let diff = diff("a", &format!("{version} {number}"));
    let name = format!("v{version}-000{number}-step-{number}.patch");
    (name, if total == 0 { diff } else { subject + &diff })
}

fn thread(mails: &[&[(String, String)]]) -> Files {
    let mail = |parts: &&[(String, String)]| {
        mail_with("Re: Steps", &parts.iter().map(|(a, b)| (&**a, b)).collect::<Vec<_>>())
    };
    files(&[("thread.mbox", mails.iter().map(mail).collect::<String>())])
}

/// Each variant with the start of its patches' names, and the notes.
fn read(files: &Files) -> Result<(Vec<String>, String), Error> {
    let list: Vec<_> = files.keys().collect();
    let spec =
        spec::parse("x", with_variant("patched", &format!("patches = {list:?}")).as_bytes())?;
    let (plan, notes) = plan_with_notes(&spec, files, &Selection::default())?;
    let variants = plan.variants[1..].iter().map(|variant| {
        let names: Vec<_> = variant.patches.iter().map(|patch| &patch.name[..7]).collect();
        format!("{}: {}", variant.name, names.join(" "))
    });
    Ok((variants.collect(), notes.join("\n")))
}

#[test]
fn a_reply_with_one_patch_is_completed_from_the_version_before() {
    for total in [3, 0] {
        let (first, reply) = ([1, 2, 3].map(|number| part(1, number, total)), [part(2, 2, total)]);
        let listed =
            first.iter().chain(&reply).map(|(name, text)| (name.clone(), text.as_str().into()));
        for files in [thread(&[&first, &reply]), listed.collect()] {
            let (variants, notes) = read(&files).unwrap();
            assert_eq!(variants, ["v1: v1-0001 v1-0002 v1-0003", "v2: v1-0001 v2-0002 v1-0003"]);
            assert!(notes.contains("completed with") && notes.contains("v1-0003"), "{notes}");
        }
    }
}

#[test]
fn a_part_that_cannot_be_completed_is_never_silent() {
    let first = [part(1, 1, 2), part(1, 2, 2)];
    refused(read(&thread(&[&first, &[part(2, 2, 3)]])), "patch 1 of v2 is missing");
    let (variants, notes) = read(&thread(&[&first, &[part(2, 2, 3)], &[part(3, 1, 1)]])).unwrap();
    assert_eq!(variants, ["v1: v1-0001 v1-0002", "v3: v3-0001"]);
    assert!(notes.starts_with("the old version v2 was left out"), "{notes}");
    assert!(read(&thread(&[&[part(2, 2, 3)]])).unwrap().1.contains("v2 lacks patch 1, 3 of 3"));
    assert!(read(&thread(&[&first, &[part(2, 1, 0)]])).unwrap().1.contains("but not 1 other"));
    assert_eq!(read(&thread(&[&first, &[part(2, 1, 1)]])).unwrap().1, "");
}

#[test]
fn halves_with_different_versions_are_one_series() {
    let (variants, notes) = read(&thread(&[&[part(4, 1, 2), part(3, 2, 2)]])).unwrap();
    assert_eq!(variants, ["v4: v4-0001 v3-0002"]);
    assert!(notes.contains("were read as one"), "{notes}");
}

#[test]
fn a_nocfbot_attachment_is_left_out_of_a_series() {
    let marked = |(name, text): (String, String)| (format!("nocfbot-{name}"), text);
    let first = [part(1, 1, 2), part(1, 2, 2)];
    let (variants, notes) =
        read(&thread(&[&first, &[part(2, 1, 2), marked(part(2, 2, 2))]])).unwrap();
    assert_eq!(variants[1], "v2: v2-0001");
    assert!(notes.contains("nocfbot-v2-0002-step-2.patch was left out"), "{notes}");
    assert_eq!(read(&thread(&[&[marked(part(1, 1, 1))]])).unwrap().0, ["v1: nocfbot"]);
}

#[test]
fn only_versions_that_came_along_are_old() {
    let files = thread(&[&[part(1, 1, 2), part(1, 2, 2)], &[part(2, 1, 1)], &[part(3, 1, 1)]]);
    let text = with_variant("patched", "patches = 'thread.mbox'\n[variants.v9]")
        + "[measure]\neach_patch = true";
    let (spec, plan) = (spec::parse("x", text.as_bytes()).unwrap(), plan(&text, &files).unwrap());
    assert_eq!(old_versions(&spec, &plan), [&["v1-p1", "v1-p2"][..], &["v2"]]);
}
