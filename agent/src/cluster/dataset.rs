//! One variant's cluster with a workload's data: loaded once, restored before every trial.

use super::snapshot::{self, NotSaved, Snapshot};
use super::{CLIENT, Config, DATA, Node, USER};
use crate::build::engine::Engine;
use crate::os::fault::Fault;
use crate::os::files;
use crate::os::removal::WorkFolder;
use crate::os::user::User;
use crate::workspace::Workspace;
use crate::workspace::cache::Entry;
use anyhow::{Result, ensure};
use patchbench_model::Blob;
use patchbench_model::spec::is_shell_script;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

const DATABASES: &str = "data/base";
const TABLESPACES: &str = "data/pg_tblspc";
const SETTINGS: &str = "data/postgresql.conf";

/// What initdb made. Each variant has its own, since a patch may change the catalogs.
pub struct Template(pub WorkFolder);

impl Template {
    pub fn init(workspace: &Workspace, engine: &Engine) -> Result<Self> {
        let folder = workspace.scratch.work_folder()?;
        let initdb = engine
            .command(&workspace.launcher, "initdb")
            .writes(folder.path())
            .arg("-D")
            .arg(folder.path().join(DATA));
        initdb
            .args([
                "--username",
                USER,
                "--auth=trust",
                "--locale=C",
                "--encoding=UTF8",
                "--no-sync",
            ])
            .timeout(std::time::Duration::from_secs(600))
            .run("run initdb")?;
        Ok(Self(folder))
    }

    /// Makes `folder` the folder of a new cluster.
    pub fn copy_to(&self, folder: &Path, owner: Option<User>) -> Result<()> {
        files::create_dir(folder, owner)?;
        files::copy_tree(self.0.path(), folder, owner, |_| true)?;
        make_private(folder)
    }
}

/// Copies the template into an empty folder, has `fill` work on its node, and stops that.
pub fn load<'a, T>(
    workspace: &'a Workspace,
    config: Config<'a>,
    template: &Template,
    folder: &Path,
    data_files: &[(&str, &Blob)],
    fill: impl FnOnce(&mut Node<'a>) -> Result<T>,
) -> Result<T> {
    let owner = workspace.launcher.user();
    template.copy_to(folder, owner)?;
    files::create_dir(&files::inside(folder, CLIENT)?, owner)?;
    for (name, content) in data_files {
        for place in [DATA, CLIENT] {
            let path = files::write(folder, &format!("{place}/{name}"), &content.0, owner)?;
            if is_shell_script(name) || content.0.starts_with(b"#!") {
                files::make_executable(&path)?;
            }
        }
    }
    let mut node = Node::start(workspace, config, folder)?;
    let filled = fill(&mut node).map_err(|error| Fault::Logged(node.explain(&error)))?;
    node.stop()?;
    if std::fs::read_dir(files::inside(folder, TABLESPACES)?)?.next().is_some() {
        // Crash recovery refuses tablespaces inside the data directory without this.
        add_setting(folder, owner, "allow_in_place_tablespaces = on")?;
    }
    Ok(filled)
}

/// Unlike one on the command line, this setting can be changed while the node runs.
pub fn add_setting(folder: &Path, owner: Option<User>, line: &str) -> Result<()> {
    let mut settings = files::read(&files::inside(folder, SETTINGS)?)?;
    settings.extend(format!("\n{line}\n").bytes());
    files::write(folder, SETTINGS, &settings, owner).map(drop)
}

pub fn size_of_tables(folder: &Path) -> u64 {
    let tables = files::walk(folder, |_| true).flatten().filter(|(name, _)| is_table(name));
    tables.filter_map(|(_, entry)| Some(entry.metadata().ok()?.len())).sum()
}

/// Whether a file holds the pages of a user's table or index. Its maps and the catalogs do not count.
fn is_table(name: &Path) -> bool {
    const FIRST_USER_OID: u32 = 16384;
    let number = name.file_stem().and_then(|stem| stem.to_str()?.parse::<u32>().ok());
    (name.starts_with(DATABASES) || name.starts_with(TABLESPACES))
        && number.is_some_and(|number| number >= FIRST_USER_OID)
}

/// PostgreSQL refuses a data directory that others may write, and copies do not keep its mode.
fn make_private(folder: &Path) -> Result<()> {
    // Further nodes and a setup's own clusters lie a little deeper.
    let entries = walkdir::WalkDir::new(folder).max_depth(3).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != "base") {
        let entry = entry?;
        if let Some(data) = entry.path().parent().filter(|_| entry.file_name() == "PG_VERSION") {
            std::fs::set_permissions(data, Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}

/// A tablespace outside the folder would be neither restored nor apart from the other variants'.
fn check_tablespaces(data: &Path, live: &Path) -> Result<()> {
    for entry in std::fs::read_dir(files::inside(data, TABLESPACES)?)? {
        if let Ok(location) = std::fs::read_link(entry?.path()) {
            ensure!(
                location.starts_with(live),
                "the tablespace at {} cannot be restored between trials; create it with a plain \
                 CREATE TABLESPACE statement, which patchbench moves into the data directory",
                location.display()
            );
        }
    }
    Ok(())
}

/// Makes the same data again in an empty folder.
type LoadAgain<'a> = Box<dyn Fn(&Path) -> Result<()> + Send + Sync + 'a>;

pub struct Dataset<'a> {
    live: WorkFolder,
    snapshot: Mutex<Snapshot>,
    database: String,
    load_again: Option<LoadAgain<'a>>,
}

impl<'a> Dataset<'a> {
    /// Saves a copy of what was loaded into `live`, whose clients use `database`.
    pub fn saved(workspace: &Workspace, live: WorkFolder, database: String) -> Result<Self> {
        check_tablespaces(live.path(), live.path())?;
        let snapshot = Mutex::new(Snapshot::take(live.path(), workspace.scratch.root())?);
        Ok(Self { live, snapshot, database, load_again: None })
    }

    /// Saves all but the tables. If one is written after all, the data is loaded again and saved whole.
    pub fn saved_without_tables(
        workspace: &Workspace,
        live: WorkFolder,
        database: String,
        load_again: LoadAgain<'a>,
    ) -> Result<Self> {
        check_tablespaces(live.path(), live.path())?;
        let snapshot = Snapshot::take_except(live.path(), workspace.scratch.root(), is_table)?;
        Ok(Self { live, snapshot: Mutex::new(snapshot), database, load_again: Some(load_again) })
    }

    /// Readies a loaded folder to become the cache entry that [`Self::kept`] takes.
    pub fn prepare_for_keeping(folder: &Path) -> Result<()> {
        snapshot::backdate(folder)
    }

    /// The cache entry serves as the saved copy.
    pub fn kept(workspace: &Workspace, entry: Entry, database: String) -> Result<Self> {
        let live = workspace.scratch.work_folder()?;
        check_tablespaces(&entry.path, live.path())?;
        let snapshot = Mutex::new(Snapshot::of_entry(entry)?);
        let dataset = Self { live, snapshot, database, load_again: None };
        dataset.restore(workspace)?;
        Ok(dataset)
    }

    /// Its files then go with the scratch folder, and not when it is dropped.
    pub fn leave_files(&mut self) {
        self.live.leave();
        self.snapshot.get_mut().unwrap_or_else(PoisonError::into_inner).leave_files();
    }

    /// The folder that its node runs in.
    pub fn folder(&self) -> &Path {
        self.live.path()
    }

    /// No node may be running on it.
    pub fn restore(&self, workspace: &Workspace) -> Result<()> {
        let (folder, mut snapshot) =
            (self.folder(), self.snapshot.lock().unwrap_or_else(PoisonError::into_inner));
        match (snapshot.restore(folder, workspace.launcher.user()), &self.load_again) {
            (Err(error), Some(load_again)) if error.is::<NotSaved>() => {
                for entry in std::fs::read_dir(folder)? {
                    files::remove(&entry?.path())?;
                }
                load_again(folder)?;
                *snapshot = Snapshot::take(folder, workspace.scratch.root())?;
                files::settle(folder)?;
            }
            (restored, _) => restored?,
        }
        make_private(folder)
    }

    /// The one that the load chose for the clients.
    pub fn database(&self) -> &str {
        &self.database
    }

    /// Starts a node on the restored data.
    pub fn start<'n>(&self, workspace: &'n Workspace, config: Config<'n>) -> Result<Node<'n>> {
        self.restore(workspace)?;
        Node::start(workspace, Config { database: self.database.clone(), ..config }, self.folder())
    }
}
