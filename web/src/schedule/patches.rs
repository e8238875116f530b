//! What is compared: the dropped patches or a commitfest entry, and the base.

use super::widgets::{Widgets, button};
use maud::{Markup, html};
use patchbench_form::names::{BASE_KIND, COMMITFEST, FILE_FOR, UPLOAD, variant_prefix};
use patchbench_model::commitfest;

/// Its own input serves where the names of dropped files would not tell which is which.
fn missing(path: &str) -> Markup {
    html! {
        label.missing {
            code { (path) } " " span.badge.failed { "drop this file" } " "
            input type="file" name={ (FILE_FOR) (path) };
        }
    }
}

impl Widgets<'_> {
    pub(super) fn variants(&self) -> Markup {
        html! {
            label.drop {
                b { "Drop patches, a folder, an archive or a mail" }
                span.muted { "Each version becomes a variant. A bench.toml or a downloaded form fills in the rest." }
                input id=(UPLOAD) name=(UPLOAD) type="file" multiple;
            }
            // A preview has no upload, and must not wipe out what was wrong with the last one.
            p.problem { @if let Some(problem) = self.form.problem(UPLOAD) { (problem) } }
            (self.problem("variants"))
            div.fields { (self.line(COMMITFEST, "Or a commitfest entry", "Its number or link")) }
            @for (number, variant) in self.form.variants() {
                @let prefix = variant_prefix(number);
                div.variant {
                    div.row {
                        (self.line(&format!("{prefix}name"), "Variant", ""))
                        (button(&format!("remove {number}"), "Remove", "small"))
                    }
                    (self.patches(&variant.patches))
                    (self.problem(&format!("variants.{number}")))
                    details id={ (prefix) "more" } open[variant.patches.is_empty()
                        || self.uses(&prefix, &["ref", "release", "cflags", "configure", "settings"])] {
                        summary { "Its own settings, flags, branch or release" }
                        (self.build(&prefix, html! {
                            (self.line(&format!("{prefix}ref"), "Branch of the base's repository", ""))
                            (self.line(&format!("{prefix}release"), "Another release", ""))
                        }))
                    }
                }
            }
            (self.other_files())
            div.row {
                (button("add variant", "Add a variant without a patch", "small"))
                noscript { (button("preview", "Add the chosen files", "small")) }
            }
        }
    }

    fn patches(&self, paths: &[String]) -> Markup {
        html! {
            @if !paths.is_empty() { ol { @for path in paths {
                @match self.form.patches_at(path) {
                    Some(patches) => @for patch in &patches {
                        li {
                            code { (patch.name) }
                            @if let Some(subject) = &patch.subject { " " span.muted { (subject) } }
                        }
                    },
                    None => li { (missing(path)) },
                }
            } } }
        }
    }

    fn other_files(&self) -> Markup {
        let files = self.form.other_files();
        html! {
            div #files data-derived { @if !files.is_empty() { div.variant {
                "The workloads' files"
                ul { @for (path, is_there) in &files {
                    li { @if *is_there { code { (path) } } @else { (missing(path)) } }
                } }
            } } }
        }
    }

    fn build(&self, prefix: &str, first: Markup) -> Markup {
        html! {
            div.fields { (first) (self.line(&format!("{prefix}cflags"), "CFLAGS", "-O2")) }
            div.fields {
                (self.area(&format!("{prefix}settings"), "Settings", 2, "work_mem = 64MB"))
                (self.area(&format!("{prefix}configure"), "configure flags", 2, "--with-blocksize=16"))
            }
        }
    }

    pub(super) fn base(&self) -> Markup {
        let kinds =
            [("release", "A release"), ("git", "A git branch or commit"), ("tarball", "A tarball")];
        let shared = self.form.base_patches();
        html! {
            div.fields.base {
                (self.select(BASE_KIND, "Source", &kinds))
                div.release { (self.line("base.release", "Version", "18, 17.4 or master")) }
                div.git {
                    (self.line("base.ref", "Branch, tag or commit", "master"))
                    (self.line("base.git", "Repository", "PostgreSQL's own"))
                }
                div.tarball {
                    (self.line("base.tarball", "Address", "https://"))
                    (self.line("base.sha256", "SHA-256", "optional"))
                }
            }
            p.muted.of-commitfest {
                "cfbot's branch is compared with the master that it was applied to. An agent needs "
                code { "--allow-source " (commitfest::REPOSITORY) } " to fetch it."
            }
            @if !shared.is_empty() { div.variant { "Every variant also gets" (self.patches(shared)) } }
            (self.problem("base"))
            details #base-more open[self.uses("base.", &["name", "cflags", "configure", "settings"])] {
                summary { "Name, settings and flags" }
                (self.build("base.", self.line("base.name", "Name", "Its version or branch")))
            }
        }
    }
}
