//! Tells a node's processes apart.

use crate::os::process::Process;

/// What a node's process does, by its title.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Client,
    /// A client that idles inside a transaction.
    Holder,
    Monitor,
    ParallelWorker,
    Autovacuum,
    /// It reads for the clients, and only while they work.
    IoWorker,
    /// It has lost its title with its memory, and its parent has yet to reap it.
    Ending,
    /// The postmaster and its standing helpers.
    Service,
}

impl Role {
    pub fn of(process: Process) -> Self {
        let title = process.title();
        if title.is_empty() {
            return Self::Ending;
        }
        let marks = [
            (" template1 [local]", Self::Monitor),
            ("[local] idle in transaction", Self::Holder),
            (" [local]", Self::Client),
            ("parallel worker", Self::ParallelWorker),
            ("autovacuum worker", Self::Autovacuum),
            ("io worker", Self::IoWorker),
        ];
        marks
            .into_iter()
            .find(|(mark, _)| title.contains(mark))
            .map_or(Self::Service, |(_, role)| role)
    }
}
