//! What to run, and what the command is to get.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

/// Bytes kept of each output stream, unless a request asks for less.
pub const MAX_OUTPUT: usize = 32 << 20;
/// Linux's limit on one argument, and a little under Windows' on one variable.
const MAX_ARGUMENT_KIB: usize = if cfg!(windows) { 31 } else { 128 };

/// What to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// A line for the [`Shell`](super::shell::Shell).
    Shell(String),
    Argv(Vec<String>),
}

impl Program {
    pub(super) fn line(&self) -> String {
        match self {
            Self::Shell(line) => line.clone(),
            Self::Argv(argv) => shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| argv.join(" ")),
        }
    }

    /// Refuses what the system could not start.
    pub fn check(&self) -> Result<()> {
        let words = match self {
            Self::Shell(line) => std::slice::from_ref(line),
            Self::Argv(argv) => argv,
        };
        ensure!(words.first().is_some_and(|first| !first.trim().is_empty()), "the command is empty; name a program");
        for word in words {
            let fits = word.len() < MAX_ARGUMENT_KIB * 1024;
            ensure!(fits, "the command is longer than {MAX_ARGUMENT_KIB} KiB; write it to a file and run that");
            ensure!(!word.contains('\0'), "the command holds a NUL character; remove it");
        }
        Ok(())
    }
}

/// A throwaway copy that stands in for the project.
#[derive(Clone, Debug)]
pub struct ProjectCopy {
    /// A temporary folder for the copy alone, which the conversation's other commands don't share.
    pub scratch: PathBuf,
    pub folder: PathBuf,
    /// For Cargo, whose builds of a draft must never pass for the real project's. It lasts from run to run.
    pub builds: PathBuf,
    /// The real project's folders to mount in the copy, read-only. They are relative to the root.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub mounted: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub program: Program,
    /// Absolute.
    pub cwd: PathBuf,
    pub stdin: Vec<u8>,
    pub env: BTreeMap<String, String>,
    /// Only the temporary folder is writable.
    pub read_only: bool,
    /// Nobody approved it, so it sees no secret and only the toolchains. Where possible, its writes are discarded.
    pub unasked: bool,
    /// Secret files that git is to pass over when it stages. They are relative to the root.
    pub left_out: Vec<PathBuf>,
    pub network: bool,
    pub unconfined: bool,
    /// The front end is told nothing of it.
    pub quiet: bool,
    /// The command's input stays open, for a [`Pipe`](super::Pipe).
    pub piped: bool,
    /// The user is meant to reach the ports that it listens on.
    pub serves: bool,
    /// The user has agreed to that, whichever they turn out to be.
    pub may_open_ports: bool,
    pub max_output: usize,
    /// Stays open until nothing of the command is left, and is touched then, even if space was killed. Unix only.
    #[cfg_attr(not(unix), allow(dead_code))]
    pub liveness_file: Option<Arc<std::fs::File>>,
    /// Set by [`Runner::run_in_copy`](super::Runner::run_in_copy).
    pub copy: Option<ProjectCopy>,
}

impl Request {
    /// A request for the ordinary sandbox.
    pub fn new(program: Program, cwd: PathBuf) -> Self {
        Self {
            program,
            cwd,
            stdin: Vec::new(),
            env: BTreeMap::new(),
            read_only: false,
            unasked: false,
            left_out: Vec::new(),
            network: false,
            unconfined: false,
            quiet: false,
            piped: false,
            serves: false,
            may_open_ports: false,
            max_output: MAX_OUTPUT,
            liveness_file: None,
            copy: None,
        }
    }

    /// The command as a line of shell, with the variables that it is given.
    pub fn line(&self) -> String {
        let assignment =
            |(name, value): (&String, &String)| format!("{name}={} ", shlex::try_quote(value).unwrap_or_default());
        self.env.iter().map(assignment).collect::<String>() + &self.program.line()
    }
}
