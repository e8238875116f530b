//! The command line.

use crate::age::Age;
use crate::tokens::Role;
use clap::{Args, Parser, Subcommand, ValueEnum};
use patchbench_model::{RunId, Span, limits};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  server serve                                 the dashboard at http://127.0.0.1:8080
  server token create alice --role user        a token that can schedule and push
  server token create bench1 --role agent      a token for `agent work`
  server export farm.jsonl                     a backup, also while the server runs
  server import farm.jsonl --database-url postgres://localhost/patchbench
  server expire --older-than 365d --dry-run    the runs that ended over a year ago

PATCHBENCH_ADMIN_TOKEN, where set for `serve`, is accepted for every role.";

/// Queues PostgreSQL benchmarks for agents, stores their results and shows them.
#[derive(Parser)]
#[command(name = "server", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub place: PlaceArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Store")]
pub struct PlaceArgs {
    /// Keep everything in this folder [env: PATCHBENCH_DATA] [default: ~/.local/share/patchbench]
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "database_url")]
    pub data: Option<PathBuf>,
    /// Keep everything in PostgreSQL [env: PATCHBENCH_DATABASE_URL]
    #[arg(long, global = true, value_name = "URL")]
    pub database_url: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the API and the dashboard
    Serve(ServeArgs),
    /// Create, list and revoke tokens, also while the server runs
    #[command(subcommand)]
    Token(TokenCommand),
    /// Write everything stored to a file, replacing an earlier one, also while the server runs
    Export { file: PathBuf },
    /// Add everything from an exported file, to either kind of store
    Import { file: PathBuf },
    /// Delete runs that have ended, with their results and logs
    Delete {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<RunId>,
    },
    /// Delete the runs that ended long ago, and print their ids
    Expire {
        /// Such as 90d
        #[arg(long, value_name = "AGE")]
        older_than: Age,
        /// Only print the ids
        #[arg(long)]
        dry_run: bool,
    },
    /// Give the space of deleted runs back to the disk, also while the server runs
    Compact,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token. Only its hash is stored, so keep it
    Create {
        name: String,
        #[arg(long)]
        role: Role,
    },
    /// Print each token's name, role and date
    List,
    /// End a token at once
    Revoke { name: String },
}

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on; port 0 picks a free one
    #[arg(
        long,
        env = "PATCHBENCH_LISTEN",
        default_value = "127.0.0.1:8080",
        value_name = "ADDRESS"
    )]
    pub listen: String,
    /// Require a token for reading too
    #[arg(long)]
    pub private: bool,
    /// How long an agent may be silent before its run goes back to the queue
    #[arg(long, default_value = "60s", value_name = "TIME", value_parser = positive_span)]
    pub lease: Span,
    /// How many attempts at a run may be lost before it fails
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    pub attempts: u32,
    /// The time limit of a run whose spec sets none, builds included
    #[arg(long, default_value = "6h", value_name = "TIME", value_parser = positive_span)]
    pub time_limit: Span,
    /// How many runs one token may push or schedule in a minute
    #[arg(long, default_value_t = limits::UPLOADS_PER_MINUTE, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub uploads_per_minute: u32,
    /// Delete runs this long after they ended, such as 365d [default: keep them]
    #[arg(long, value_name = "AGE")]
    pub expire_after: Option<Age>,
    /// How long a peer may send or take nothing before its connection is closed
    #[arg(long, default_value = "30s", value_name = "TIME", value_parser = positive_span)]
    pub idle_timeout: Span,
    /// Tells this server from others on one database [default: its host's name and address]
    #[arg(long)]
    pub name: Option<String>,
    /// The form of the log on standard error
    #[arg(long, default_value = "text", value_name = "FORMAT")]
    pub log_format: LogFormat,
    /// error, warn, info, or debug, which logs every request
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    pub log_level: tracing::Level,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

fn positive_span(text: &str) -> Result<Span, String> {
    let span: Span = text.parse()?;
    if span.0.as_millis() == 0 { Err("it must be longer than zero".into()) } else { Ok(span) }
}
