//! Recognises in a command's output that the sandbox stood in its way, and says what would let it through.
//!
//! The kernel gives a blocked program an ordinary error, so this is a reading of the program's own words.

use std::path::{Path, PathBuf};

use super::layers::Layers;
use super::outcome::{Outcome, Want};
use super::policy::{Policy, Protection};
use super::request::Request;
use crate::secrets::Secrets;
use crate::store::Places;
use crate::text::some_of;

#[rustfmt::skip]
const NO_NETWORK: &[&str] = &[
    "network is unreachable", "could not resolve", "couldn't resolve", "unable to resolve", "name resolution",
    "name or service not known", "nodename nor servname", "eai_again", "enotfound", "enetunreach", "dns error",
    "failed to lookup address", "address family not supported", "eafnosupport", "no such host",
];
const NO_SERVER: &[&str] = &["connection refused", "econnrefused", "couldn't connect", "could not connect"];
const NO_WRITE: &[&str] = &["read-only file system", "erofs", "device or resource busy", "value too large for defined"];
const NOT_FOUND: &[&str] = &["no module named", "cannot find module", "command not found", "no such file"];
const NO_ACCESS: &[&str] = &["permission denied", "operation not permitted", "eacces", "eperm"];
/// Only this much of each end of the output is read.
const REACH: usize = 16 * 1024;

const WITH_NETWORK: &str = "To ask the user for it, run the command again with network=true.";
const WITH_APPROVAL: &str = "To ask the user for more, run the command again with approved=true.";
/// The status after SIGSYS, which the filter sends on a call of another architecture.
const BAD_SYSTEM_CALL: i32 = 128 + 31;
const WITHOUT_SANDBOX: &str = "To ask the user, run the command again with unconfined=true.";

/// What one command was held to.
pub struct Limits {
    protection: Protection,
    read_only: bool,
    policy: Policy,
    layers: Option<Layers>,
    home: PathBuf,
}

impl Limits {
    pub fn new(policy: Policy, layers: Option<Layers>, places: &Places, request: &Request, by: Protection) -> Self {
        Self { protection: by, read_only: request.read_only, policy, layers, home: places.home.clone() }
    }

    /// Discards what an unasked command wrote, and notes in the outcome what an approval would have given it.
    pub fn find_want(&self, outcome: &mut Outcome, secrets: &Secrets) {
        let Policy { root, view: Some(view), copy: None, .. } = &self.policy else { return };
        let discarded = self.layers.as_ref().map(Layers::discard).unwrap_or_default();
        let names = |paths: &[PathBuf]| some_of(paths.iter().map(|path| path.display().to_string()));
        let has_failed = outcome.code != Some(0);
        let text = ends(&outcome.stderr) + &ends(if has_failed && !self.read_only { &outcome.stdout } else { b"" });
        let is_missed = |file: &&PathBuf| !secrets.is_denied(file) && secrets.is_missed(file, &text);
        let is_withheld = |path: &&Path| {
            let mut others = self.policy.hidden.iter().chain(&self.policy.git_folders).chain([root]);
            let is_apart = !others.any(|other| path.starts_with(other)) && !root.starts_with(path);
            let leads_to_toolchain = view.visible.iter().any(|folder| folder.starts_with(path));
            is_apart && !leads_to_toolchain && !view.shows(path) && !path.starts_with("/tmp") && path.exists()
        };
        let want = |reason: String, is_secret, is_certain| Some(Want { reason, is_secret, is_certain });
        let paths = text.split(|c: char| c.is_whitespace() || ":'\"`()".contains(c)).map(Path::new);
        let denied = if self.protection == Protection::Full && cfg!(target_os = "linux") { &[] } else { NO_ACCESS };
        outcome.want = if !discarded.changed.is_empty() {
            want(format!("changes {}", names(&discarded.changed)), false, true)
        } else if let Some(file) = self.policy.secrets.iter().filter(|_| has_failed && !self.read_only).find(is_missed)
        {
            want(format!("seems to need {}", file.strip_prefix(root).unwrap_or(file).display()), true, false)
        } else if let Some(path) = paths.filter(|_| has_failed).find(is_withheld) {
            want(format!("seems to need {}", path.display()), false, false)
        } else if find_line(&text, NO_WRITE).is_some() || self.read_only && self.denies_a_write(&text, denied) {
            want("seems to write files".into(), false, false)
        } else {
            None
        };
        if let Some(want) = &outcome.want {
            let what = format!("It {}, which a command may not do unasked", want.reason);
            outcome.blocked = Some(format!("{what}, so nothing was changed. {WITH_APPROVAL}"));
        } else if !discarded.created.is_empty() {
            let remark = format!("It ran unasked, so its new files were not kept: {}.", names(&discarded.created));
            outcome.blocked = Some(outcome.blocked.take().map_or(remark.clone(), |other| format!("{other} {remark}")));
        }
    }

    /// Where a refused write and a refused read give the same error, the file that it names tells them apart.
    fn denies_a_write(&self, text: &str, signs: &[&str]) -> bool {
        let names = Vec::from_iter(self.policy.secrets.iter().filter_map(|path| path.file_name()?.to_str()));
        find_line(text, signs).is_some_and(|line| !names.iter().any(|name| line.contains(name)))
    }

    /// Without `may_complain`, the standard output is taken for data, such as a log that was printed.
    pub fn explain(&self, stdout: &[u8], stderr: &[u8], may_complain: bool, code: Option<i32>) -> Option<String> {
        let Policy { root, hidden, secrets, network, view, .. } = &self.policy;
        if code == Some(BAD_SYSTEM_CALL) && cfg!(target_os = "linux") {
            return Some(format!("The sandbox runs no 32-bit programs. {WITHOUT_SANDBOX}"));
        }
        let text = ends(stderr) + &ends(if may_complain { stdout } else { b"" });
        let find = |signs: &[&str]| find_line(&text, signs);
        let is_full = self.protection == Protection::Full;
        let complaints = text.lines().filter(|line| line.contains("denied") || line.contains("No such file"));
        let named = |path: &&PathBuf| {
            let short = path.strip_prefix(root).or(path.strip_prefix(&self.home)).unwrap_or(path).to_string_lossy();
            complaints.clone().any(|line| line.contains(&*short))
        };
        if let Some(path) = secrets.iter().find(named) {
            return Some(format!(
                "{} is secret, so the sandbox hides it.",
                path.strip_prefix(root).unwrap_or(path).display()
            ));
        }
        if let Some(path) = hidden.iter().find(named) {
            return Some(format!("The sandbox hides {}, with other credentials. {WITHOUT_SANDBOX}", path.display()));
        }
        if !network && find(NO_NETWORK).is_some() {
            return Some(format!("The sandbox has no network. {WITH_NETWORK}"));
        }
        let denied = find(NO_ACCESS).filter(|_| !is_full || cfg!(target_os = "macos"));
        if let Some(line) = find(NO_WRITE).or(denied) {
            return Some(if self.read_only {
                "This command ran in the read-only sandbox, where it can change nothing.".into()
            } else if let Some(path) = self.locked_in(line) {
                format!("A `deny` rule in config.toml keeps {} unchanged. Tell the user.", path.display())
            } else if line.contains(".git") || line.contains(".space") {
                format!("The sandbox keeps .git/hooks, .git/config and .space unchanged. {WITHOUT_SANDBOX}")
            } else {
                format!(
                    "The sandbox lets commands write only the project, $TMPDIR and build caches. \
                     The setting sandbox.writable in config.toml adds folders. {WITHOUT_SANDBOX}"
                )
            });
        }
        if find(NO_SERVER).or(find(NO_ACCESS)).is_some_and(|line| line.contains(".sock")) {
            return Some(format!("The sandbox can't reach this machine's sockets. {WITHOUT_SANDBOX}"));
        }
        if !network && find(NO_SERVER).is_some() {
            return Some(format!(
                "The sandbox has a localhost of its own. A server outside it needs open_port, or the network. \
                 {WITH_NETWORK}"
            ));
        }
        if view.is_some() && !self.read_only && self.policy.copy.is_none() && may_complain && find(NOT_FOUND).is_some()
        {
            return Some(format!("It ran unasked, so it saw only the project and toolchains. {WITH_APPROVAL}"));
        }
        let missed = text.lines().filter(|line| is_full && line.contains("No such file"));
        let mut words = missed.flat_map(|line| line.split([' ', ':', '\'', '"'])).map(Path::new);
        let outside = words.find(|path| path.starts_with("/tmp") && !path.starts_with(root) && path.exists())?;
        Some(format!(
            "The sandbox has a /tmp of its own, without {}. The setting sandbox.writable in config.toml adds folders. \
             {WITHOUT_SANDBOX}",
            outside.display()
        ))
    }

    /// A program that writes by way of a temporary file may name only the folder, or nothing.
    fn locked_in(&self, line: &str) -> Option<&Path> {
        let mut locked = self.policy.programs.iter().filter_map(|path| path.strip_prefix(&self.policy.root).ok());
        locked.find(|path| line.contains(&*path.to_string_lossy()) || line.contains("busy") && !line.contains(".git"))
    }
}

fn find_line<'a>(text: &'a str, signs: &[&str]) -> Option<&'a str> {
    text.lines().find(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)))
}

fn ends(output: &[u8]) -> String {
    let (head, rest) = output.split_at(output.len().min(REACH));
    let tail = &rest[rest.len().saturating_sub(REACH)..];
    format!("{}{}\n", String::from_utf8_lossy(head), String::from_utf8_lossy(tail))
}
