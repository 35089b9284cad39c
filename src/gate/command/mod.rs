//! Says what a command line is: read-only, a check, or something that needs a yes. Every part of it is judged.
//!
//! [`shell`] parses the line, [`Judge`] walks it, [`words`] expands the arguments, and [`programs`] knows what each
//! command does. The project is looked at, to follow links and globs, but nothing runs. What isn't understood asks.
//!
//! The judgement only decides whether to ask. What runs unasked is held to it by the sandbox.

mod checks;
mod files;
mod git;
mod judge;
mod network;
mod programs;
mod shell;
#[cfg(test)]
mod tests;
mod words;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::event::{CommandClass, CommandKind};
use crate::process::Request;
use crate::secrets::Secrets;
pub use git::stages;
use judge::Judge;
pub use network::needs_network;

/// The parser backtracks, so a line can be slow without being long. One that takes longer needs a yes.
const MAX_TIME: Duration = Duration::from_secs(5);
/// Enough for the nesting that [`shell`] lets through.
const STACK_BYTES: usize = 256 << 20;

pub fn judge(request: &Request, root: &Path, secrets: &Arc<Secrets>) -> CommandClass {
    let (judge, program) = (Judge::new(request, root, secrets), request.program.clone());
    let (sender, class) = mpsc::channel();
    let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(judge.judge(program))));
    class.recv_timeout(MAX_TIME).unwrap_or_else(|_| judge_unparsed(request, root, secrets))
}

/// For a line that can't be read as bash, such as one of PowerShell. No rule can allow it.
pub fn judge_unparsed(request: &Request, root: &Path, secrets: &Arc<Secrets>) -> CommandClass {
    Judge::new(request, root, secrets).judge_unparsed(&request.line())
}

/// The class of a line that could run unasked, once it is to run as an approved command does.
pub fn with_approval(mut class: CommandClass, kind: CommandKind) -> CommandClass {
    if class.kind <= CommandKind::Check {
        let prefix = |words: &Vec<String>| shlex::try_join(programs::prefix(words).iter().map(String::as_str)).ok();
        class.prefixes = class.checks.iter().filter_map(prefix).collect();
        class.unapproved = Some(class.checks.clone()).filter(|checks| !checks.is_empty());
    }
    CommandClass { kind: class.kind.max(kind), ..class }
}
