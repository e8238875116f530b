//! A git repository of PostgreSQL 18, to which a test adds commits.

use super::{Project, Ran, cache};

pub struct Repository<'a>(&'a Project);

impl<'a> Repository<'a> {
    /// It is the project's folder `pg`. Its commits have fixed dates, so the cache keeps their builds.
    pub fn new(project: &'a Project) -> Self {
        let releases = std::fs::read_dir(cache().join("releases")).unwrap().flatten();
        let release = releases.filter(|it| it.file_name().to_string_lossy().starts_with("18."));
        let tarball = release.map(|it| it.path()).max().unwrap();
        let repository = Self(project);
        std::fs::create_dir(project.path("pg")).unwrap();
        repository.shell(&format!(
            "tar --strip-components=1 --no-same-owner -xf $(find '{}' -type f -size +1M)
             git init -q -b master; git add -f .; git commit -qm 'Start from 18'",
            tarball.display()
        ));
        repository
    }

    /// Runs the script, commits what it changed and returns the commit's id.
    pub fn commit(&self, subject: &str, script: &str) -> String {
        let commit = format!("git commit -qam '{subject}' --allow-empty; git rev-parse HEAD");
        self.shell(&format!("{script}\n{commit}"))
    }

    /// Every statement then takes 5 ms longer.
    pub fn commit_slowdown(&self) -> String {
        let edit = r"s/^\tdebug_query_string = query_string;/&\n\tpg_usleep(5000);/";
        self.commit("Sleep in each query", &format!("sed -i '{edit}' src/backend/tcop/postgres.c"))
    }

    pub fn shell(&self, script: &str) -> String {
        let mut shell = self.0.command("sh");
        shell.current_dir(self.0.path("pg")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            let values =
                [("NAME", "A. Hacker"), ("EMAIL", "a@example.org"), ("DATE", "2025-06-15T12:00Z")];
            shell.envs(values.map(|(name, value)| (format!("GIT_{role}_{name}"), value)));
        }
        // Otherwise git would go on packing the repository after the test has ended.
        shell.envs([
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "gc.auto"),
            ("GIT_CONFIG_VALUE_0", "0"),
        ]);
        Ran::of(shell.args(["-ec", script])).exits(0).stdout.trim().into()
    }
}
