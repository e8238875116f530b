//! Why a script was refused. Every message is one line.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScriptError {
    /// Only the real pgbench can run it.
    #[error(
        "{script}:{line}: \\{command} runs a program, which only pgbench does; use the isolated mode"
    )]
    Unsupported { script: String, line: usize, command: String },
    #[error("{script}:{line}: {message}")]
    Invalid { script: String, line: usize, message: String },
}
