//! The frame around every page.

use crate::{assets, links};
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};

/// The field in which every form of a signed-in user proves that it came from our page.
pub const CSRF_FIELD: &str = "csrf";

/// Who asks for a page, where and when.
#[derive(Clone, Debug)]
pub struct Visit {
    pub user: Option<User>,
    /// As the browser reaches this server, such as `https://farm.example.org`.
    pub origin: String,
    /// With its query.
    pub path: String,
    pub now: Timestamp,
}

#[derive(Clone, Debug)]
pub struct User {
    pub name: String,
    pub csrf: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Section {
    #[default]
    Runs,
    Schedule,
    Follows,
    Agents,
    /// A short page outside the sections.
    Notice,
}

#[derive(Default)]
pub(crate) struct Page<'a> {
    pub title: &'a str,
    pub section: Section,
    /// It can still change, so a script keeps its `data-region` elements up to date.
    pub live: bool,
}

impl Page<'_> {
    pub fn render(&self, visit: &Visit, content: Markup) -> String {
        let sections = [
            (Section::Runs, "/", "Runs"),
            (Section::Schedule, "/new", "Schedule"),
            (Section::Follows, "/follows", "Follows"),
            (Section::Agents, "/agents", "Agents"),
        ];
        let icon = assets::address("icon.svg");
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · patchbench" }
                    link rel="icon" href=(icon);
                    link rel="stylesheet" href=(assets::address("style.css"));
                    script type="module" src=(assets::address("main.js")) {}
                }
                body data-live[self.live] data-plotly=(assets::address(assets::PLOTLY)) {
                    a.skip href="#content" { "Skip to the content" }
                    header.top { div {
                        a.brand href="/" { img src=(icon) alt="" width="20" height="20"; "patchbench" }
                        nav aria-label="Sections" {
                            @for (section, address, label) in sections {
                                @let current = (section == self.section).then_some("true");
                                a href=(address) aria-current=[current] { (label) }
                            }
                        }
                        (account(visit))
                    } }
                    main #content .narrow[self.section == Section::Notice] {
                        @if self.live {
                            p #stale .notice.warning role="status" hidden {}
                            noscript { p.muted { "Reload this page to bring it up to date." } }
                        }
                        (content)
                    }
                    div #announcement .unseen role="status" {}
                }
            }
        };
        page.into_string()
    }
}

fn account(visit: &Visit) -> Markup {
    html! {
        @if let Some(user) = &visit.user {
            form.account method="post" action="/logout" {
                (visit.csrf_input())
                span.muted { (user.name) }
                button.small { "Sign out" }
            }
        } @else if !visit.path.starts_with("/login") {
            a.account href=(links::sign_in(&visit.path)) { "Sign in" }
        }
    }
}

impl Visit {
    pub(crate) fn csrf_input(&self) -> Markup {
        html! {
            @if let Some(user) = &self.user {
                input type="hidden" name=(CSRF_FIELD) value=(user.csrf);
            }
        }
    }
}
