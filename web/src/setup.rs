//! The commands that pages print for whoever runs the server.

use crate::layout::Visit;
use maud::{Markup, html};

/// How this server was started. The pages that print commands are its methods.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setup<'a> {
    store_flag: &'a str,
}

impl<'a> Setup<'a> {
    /// `store_flag` is such as `--data /var/lib/patchbench`.
    pub fn new(store_flag: &'a str) -> Self {
        Self { store_flag }
    }

    /// Without the flag, the token would go into another store, and this server would refuse it.
    pub(crate) fn token_command(self, role: &str) -> Markup {
        let command = format!("server token create NAME --role {role} {}", self.store_flag);
        html! { pre #token-command .command tabindex="0" { (command.trim_end()) } }
    }

    pub(crate) fn how_to_connect(self, visit: &Visit, title: &str) -> Markup {
        html! {
            div.card.empty {
                h2 { (title) }
                p { "An agent builds and measures queued runs. On this server's machine, make its token:" }
                (self.token_command("agent"))
                p { "Then, on the machine that will measure:" }
                pre.command tabindex="0" { "PATCHBENCH_TOKEN=... agent work --server " (visit.origin) }
            }
        }
    }
}
