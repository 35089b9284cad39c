//! Recognises in a command's output that the sandbox stood in its way, and says what would let it through.
//!
//! The kernel gives a blocked program an ordinary error, so this is a reading of the program's own words.

use std::path::{Path, PathBuf};

use super::policy::Policy;
use super::{Protection, Request};
use crate::store::Places;

#[rustfmt::skip]
const NO_NETWORK: &[&str] = &[
    "network is unreachable", "could not resolve", "couldn't resolve", "unable to resolve", "name resolution",
    "name or service not known", "nodename nor servname", "eai_again", "enotfound", "enetunreach", "dns error",
    "failed to lookup address", "address family not supported", "eafnosupport", "no such host",
];
const NO_SERVER: &[&str] = &["connection refused", "econnrefused", "couldn't connect", "could not connect"];
const NO_WRITE: &[&str] = &["read-only file system", "erofs", "device or resource busy"];
const NO_ACCESS: &[&str] = &["permission denied", "operation not permitted", "eacces", "eperm"];
/// Only this much of each end of the output is read.
const REACH: usize = 16 * 1024;

const WITH_NETWORK: &str = "To ask the user for it, run the command again with network=true.";
const WITHOUT_SANDBOX: &str = "To ask the user, run the command again with unconfined=true.";

/// What one command was held to.
pub struct Limits {
    protection: Protection,
    read_only: bool,
    network: bool,
    root: PathBuf,
    hidden: Vec<PathBuf>,
    home: PathBuf,
}

impl Limits {
    pub fn new(policy: &Policy, places: &Places, request: &Request, protection: Protection) -> Self {
        let (root, home, hidden) = (places.root.clone(), places.home.clone(), policy.hidden.clone());
        Self { protection, read_only: request.read_only, network: request.network, root, hidden, home }
    }

    /// Without `may_complain`, the standard output is taken for data, such as a log that was printed.
    pub fn explain(&self, stdout: &[u8], stderr: &[u8], may_complain: bool) -> Option<String> {
        let text = ends(stderr) + &ends(if may_complain { stdout } else { b"" });
        let find =
            |signs: &[&str]| text.lines().find(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)));
        let is_full = self.protection == Protection::Full;
        let complaints = text.lines().filter(|line| line.contains("denied") || line.contains("No such file"));
        let named = |path: &&PathBuf| {
            let short = path.strip_prefix(&self.home).unwrap_or(path).to_string_lossy();
            complaints.clone().any(|line| line.contains(&*short))
        };
        if let Some(path) = self.hidden.iter().find(named) {
            return Some(format!("The sandbox hides {}, with other credentials. {WITHOUT_SANDBOX}", path.display()));
        }
        if !self.network && find(NO_NETWORK).is_some() {
            return Some(format!("The sandbox has no network. {WITH_NETWORK}"));
        }
        let denied = find(NO_ACCESS).filter(|_| !is_full || cfg!(target_os = "macos"));
        if let Some(line) = find(NO_WRITE).or(denied) {
            return Some(if self.read_only {
                "This command ran in the read-only sandbox, where it can change nothing.".into()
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
        if !self.network && find(NO_SERVER).is_some() {
            return Some(format!(
                "The sandbox has a localhost of its own. A server outside it needs open_port, or the network. \
                 {WITH_NETWORK}"
            ));
        }
        let missed = text.lines().filter(|line| is_full && line.contains("No such file"));
        let mut words = missed.flat_map(|line| line.split([' ', ':', '\'', '"'])).map(Path::new);
        let outside = words.find(|path| path.starts_with("/tmp") && !path.starts_with(&self.root) && path.exists())?;
        Some(format!(
            "The sandbox has a /tmp of its own, without {}. The setting sandbox.writable in config.toml adds folders. \
             {WITHOUT_SANDBOX}",
            outside.display()
        ))
    }
}

fn ends(output: &[u8]) -> String {
    let (head, rest) = output.split_at(output.len().min(REACH));
    let tail = &rest[rest.len().saturating_sub(REACH)..];
    format!("{}{}\n", String::from_utf8_lossy(head), String::from_utf8_lossy(tail))
}
