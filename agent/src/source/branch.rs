//! What a variant's branch holds beyond the base. Where a fork's main line is stale, that includes
//! upstream's commits, and their effect would be credited to the patch.

use patchbench_model::words::counted;

/// Few series are longer than this, and upstream adds as many in a day or two.
const MANY_COMMITS: usize = 10;
/// Where the commits are unknown, the files tell.
const MANY_FILES: usize = 100;
const SHOWN: usize = 10;

pub struct Branch {
    pub name: String,
    /// A remote repository's history is fetched only where a merge base is needed.
    pub history: Option<History>,
    pub files: Vec<String>,
}

pub struct History {
    /// Each commit's short id and subject, newest first.
    pub commits: Vec<String>,
    /// The number of the base's commits that the branch lacks.
    pub behind: usize,
}

impl Branch {
    fn summary(&self) -> String {
        let (name, files) = (&self.name, counted(self.files.len(), "file"));
        let Some(History { commits, behind }) = &self.history else {
            return format!("{name} differs from the base in {files}");
        };
        let lacks = match behind {
            0 => String::new(),
            _ => format!(", lacks {behind} of the base's"),
        };
        format!("{name} adds {}{lacks} and changes {files}", counted(commits.len(), "commit"))
    }

    pub fn notes(&self) -> Vec<String> {
        let commits = self.history.as_ref().map_or(&[][..], |history| &history.commits);
        let files = format!("files: {}", Vec::from_iter(first_few(&self.files)).join(", "));
        [self.summary(), files].into_iter().chain(first_few(commits)).collect()
    }

    /// Says how much it holds, if that is more than one patch series usually does.
    pub fn excess(&self) -> Option<String> {
        let is_much = match &self.history {
            Some(history) => history.commits.len() + history.behind > MANY_COMMITS,
            None => self.files.len() > MANY_FILES,
        };
        is_much.then(|| self.summary())
    }
}

fn first_few(items: &[String]) -> impl Iterator<Item = String> {
    let more = items.len().saturating_sub(SHOWN);
    items.iter().take(SHOWN).cloned().chain((more > 0).then(|| format!("... and {more} more")))
}
