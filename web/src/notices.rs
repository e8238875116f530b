//! The sign-in page and the page for a request that failed.

use crate::layout::{Page, Section, Visit};
use crate::{Setup, parts};
use maud::html;

/// For a server on the default store.
pub fn sign_in(visit: &Visit, next: &str, problem: Option<&str>) -> String {
    Setup::default().sign_in(visit, next, problem)
}

impl Setup<'_> {
    pub fn sign_in(self, visit: &Visit, next: &str, problem: Option<&str>) -> String {
        let content = html! {
            form.card method="post" action="/login" {
                h1 { "Sign in" }
                input type="hidden" name="next" value=(next);
                div.fields { div.field {
                    label for="token" { "Token" }
                    input #token name="token" type="password" required autofocus
                        autocomplete="current-password" aria-invalid=(problem.is_some())
                        aria-describedby="token-problem";
                    p #token-problem .problem { @if let Some(problem) = problem { (parts::with_code(&parts::sentence(problem))) } }
                } }
                p { button.primary { "Sign in" } }
                p.muted {
                    "Scheduling runs code on the farm's machines, so it takes a user's token. "
                    "Whoever runs this server makes one with:"
                }
                (self.token_command("user"))
            }
        };
        Page { title: "Sign in", section: Section::Notice, live: false }.render(visit, content)
    }
}

/// `title` is the status in words, and `message` names the cause and the fix.
pub fn error(visit: &Visit, title: &str, message: &str) -> String {
    let content = html! {
        div.card {
            h1 { (title) }
            p #refusal { (parts::with_code(&parts::sentence(message))) }
            p { a href="/" { "Back to the runs" } }
        }
    };
    Page { title, section: Section::Notice, live: false }.render(visit, content)
}
