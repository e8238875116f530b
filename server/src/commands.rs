//! Carries out the command line.

use crate::app::{App, Config, Identity};
use crate::cli::{Cli, Command, LogFormat, PlaceArgs, ServeArgs, TokenCommand};
use crate::store::{Compacted, PostgresStore, SledStore, Store};
use crate::{backup, memory, serve, tokens};
use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, Parser};
use std::io::{Write, stderr, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

/// The whole `server` program.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    memory::configure_allocator();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        // Enough that pages and uploads, whose number is bounded, leave some for agents.
        .max_blocking_threads(32)
        .enable_all()
        .build();
    match runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(cli))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(Cli { command, place }: Cli) -> Result<()> {
    let place = || Place::of(place);
    match command {
        Command::Serve(args) => start(args, place()?).await?,
        Command::Token(TokenCommand::Create { name, role }) => {
            let store = place()?.open(Purpose::Add).await?;
            writeln!(stdout(), "{}", tokens::create(&*store, &name, role).await?)?;
        }
        Command::Token(TokenCommand::List) => {
            let tokens = tokens::list(&*place()?.open(Purpose::Inspect).await?).await?;
            let width = tokens.iter().map(|token| token.name.chars().count()).max().unwrap_or(0);
            for tokens::Token { name, role, created, .. } in tokens {
                writeln!(stdout(), "{name:width$}  {role:5}  {created:.0}")?;
            }
        }
        Command::Token(TokenCommand::Revoke { name }) => {
            tokens::revoke(&*place()?.open(Purpose::Inspect).await?, &name).await?;
            eprintln!("Revoked {name}.");
        }
        Command::Export { file } => {
            let replaces = file.exists();
            let runs = backup::export(&*place()?.open(Purpose::Inspect).await?, &file).await;
            let runs = runs.with_context(|| format!("cannot export to {}", file.display()))?;
            eprintln!("Runs exported: {runs}");
            if replaces {
                eprintln!("Replaced the earlier {}.", file.display());
            }
        }
        Command::Import { file } => {
            let runs = backup::import(&place()?.app(Purpose::Add).await?, &file).await;
            let runs = runs.with_context(|| format!("cannot import {}", file.display()))?;
            eprintln!("Runs imported: {runs}");
        }
        Command::Delete { mut ids } => {
            let app = place()?.app(Purpose::Inspect).await?;
            ids.sort();
            ids.dedup();
            for id in ids {
                app.delete(&id, &Identity::admin()).await?;
                eprintln!("Deleted {id}.");
            }
        }
        Command::Expire { older_than, dry_run } => {
            let app = place()?.app(Purpose::Inspect).await?;
            let ids = app.expire(older_than, dry_run, &Identity::admin()).await?;
            ids.iter().try_for_each(|id| writeln!(stdout(), "{id}"))?;
            eprintln!("Runs {}: {}", if dry_run { "to delete" } else { "deleted" }, ids.len());
        }
        Command::Compact => {
            let compacted = place()?.app(Purpose::Inspect).await?.compact().await;
            let Compacted { before, after } = compacted.context("cannot compact the store")?;
            let [before, after] = [before, after].map(|bytes| bytes as f64 / 1e6);
            eprintln!("Compacted the store from {before:.1} MB to {after:.1} MB.");
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "server", &mut script);
            stdout().write_all(&script)?;
        }
    }
    Ok(())
}

async fn start(args: ServeArgs, place: Place) -> Result<()> {
    start_logging(args.log_format, args.log_level);
    // Agents' connections wait in the backlog while the store opens.
    let listener = tokio::net::TcpListener::bind(&args.listen).await.with_context(|| {
        format!("cannot listen on {}; choose another address with --listen", args.listen)
    })?;
    let address = listener.local_addr()?;
    let name = match &place {
        // A folder has one server, wherever that listens.
        Place::Folder(_) => String::new(),
        Place::Database(_) => args.name.unwrap_or_else(|| {
            format!("{} {address}", rustix::system::uname().nodename().to_string_lossy())
        }),
    };
    let config = Config {
        name,
        private: args.private,
        admin_token: variable("PATCHBENCH_ADMIN_TOKEN").map(|token| token.trim().into()),
        lease: args.lease,
        time_limit: args.time_limit,
        attempts: args.attempts,
        uploads_per_minute: args.uploads_per_minute,
        expire_after: args.expire_after,
        store_flag: place.flag(),
    };
    let app = App::new(place.open(Purpose::Serve).await?, config);
    tracing::info!(%address, store = place.describe(), "started");
    if tokens::list(app.store()).await.is_ok_and(|tokens| tokens.is_empty()) {
        let flag = app.store_flag();
        tracing::info!("to make the first token, run: server token create NAME --role user {flag}");
    }
    Ok(serve::serve(app, listener, args.idle_timeout.0).await?)
}

fn start_logging(format: LogFormat, level: Level) {
    // Libraries' debug output would drown ours, and may quote values.
    let filter = Targets::new().with_target("patchbench_server", level).with_default(Level::WARN);
    // A log on a full disk must not take requests down with it.
    let layer = fmt::layer().with_writer(stderr).with_target(false).log_internal_errors(false);
    let registry = tracing_subscriber::registry().with(filter);
    match format {
        LogFormat::Text => registry.with(layer).init(),
        LogFormat::Json => registry.with(layer.json().flatten_event(true)).init(),
    }
}

/// An empty variable counts as unset, since compose files and units pass such.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

enum Place {
    Folder(PathBuf),
    Database(String),
}

#[derive(PartialEq)]
enum Purpose {
    Serve,
    Add,
    /// A mistyped folder must not pass for an empty farm.
    Inspect,
}

impl Place {
    /// Either flag outranks both variables.
    fn of(args: PlaceArgs) -> Result<Self> {
        let default = || {
            let home = std::env::home_dir().map(|home| home.join(".local/share"));
            Some(variable("XDG_DATA_HOME").map(PathBuf::from).or(home)?.join("patchbench"))
        };
        (args.data.map(Self::Folder))
            .or(args.database_url.or(variable("PATCHBENCH_DATABASE_URL")).map(Self::Database))
            .or_else(|| {
                variable("PATCHBENCH_DATA").map(Into::into).or_else(default).map(Self::Folder)
            })
            .context("there is no home folder to keep the data in; give --data")
    }

    /// Without the URL, which may hold a password.
    fn describe(&self) -> String {
        match self {
            Self::Folder(folder) => folder.display().to_string(),
            Self::Database(_) => "the database".into(),
        }
    }

    /// For a command to paste, in any working directory.
    fn flag(&self) -> String {
        let Self::Folder(folder) = self else { return "--database-url URL".into() };
        let folder = std::path::absolute(folder).unwrap_or(folder.clone());
        format!("--data {}", shlex::try_quote(&folder.to_string_lossy()).unwrap_or("DIR".into()))
    }

    async fn app(&self, purpose: Purpose) -> Result<App> {
        // Only the log says why a store failed.
        start_logging(LogFormat::Text, Level::ERROR);
        Ok(App::new(self.open(purpose).await?, Config::for_command()))
    }

    async fn open(&self, purpose: Purpose) -> Result<Box<dyn Store>> {
        fn boxed(store: impl Store + 'static) -> Box<dyn Store> {
            Box::new(store)
        }
        let store = match self {
            Self::Database(url) => PostgresStore::open(url).await.map(boxed),
            Self::Folder(folder) if purpose == Purpose::Serve => SledStore::open(folder).map(boxed),
            Self::Folder(folder) => {
                ensure!(
                    purpose == Purpose::Add || SledStore::exists(folder),
                    "{} holds no patchbench data; give the --data or --database-url of the server",
                    folder.display()
                );
                SledStore::open_for_command(folder).map(boxed)
            }
        };
        store.with_context(|| format!("cannot open {}", self.describe()))
    }
}
