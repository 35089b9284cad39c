//! A command's environment: the user's, less its secrets and whatever would wait for a person.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::Request;
use crate::store::Env;

pub type Variables = BTreeMap<OsString, OsString>;

const UNATTENDED: &[(&str, &str)] = &[
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    // Otherwise a Python program that is stopped takes its output with it.
    ("PYTHONUNBUFFERED", "1"),
];

/// These would make bash read a line differently from the gate, or colour the output.
const REMOVED: &[&str] =
    &["BASH_ENV", "ENV", "BASHOPTS", "SHELLOPTS", "CDPATH", "OLDPWD", "FORCE_COLOR", "CLICOLOR_FORCE"];
/// The addresses of the user's agents and desktop, which the sandbox can't reach.
const SERVICES: &[&str] = &["SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "TMPDIR"];
const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

const SECRET_WORDS: &[&str] = &["KEY", "KEYS", "PASS", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "DSN", "JWT", "CREDS"];
const SECRET_ENDINGS: &[&str] = &["TOKEN", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "PASSWD", "PASSPHRASE", "WEBHOOK"];
const SECRET_PARTS: &[&str] = &["SECRET", "PASSWORD", "CREDENTIAL", "_PWD", "OP_SESSION", "BW_SESSION"];
const SECRET_VALUES: &[&str] = &["-----BEGIN", "sk-", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-"];

pub fn for_command(env: &Env, keep: &[String], request: &Request) -> Variables {
    let passes = |name: &str, value: &str| {
        if REMOVED.contains(&name) || name.starts_with("BASH_FUNC_") {
            return false;
        }
        // Without the network, a proxy would only keep requests from the command's own loopback.
        let is_unreachable = SERVICES.contains(&name) || !request.network && PROXIES.contains(&&*name.to_uppercase());
        request.unconfined || keep.iter().any(|kept| kept == name) || !(is_unreachable || is_secret(name, value))
    };
    let inherited = env.iter().filter(|(name, value)| passes(&name.to_string_lossy(), &value.to_string_lossy()));
    let mut variables: Variables = inherited.map(|(name, value)| (name.clone(), value.clone())).collect();
    variables.extend(UNATTENDED.iter().map(|(name, value)| (name.into(), value.into())));
    variables.insert("PWD".into(), request.cwd.clone().into());
    variables.extend(request.env.iter().map(|(name, value)| (name.into(), value.into())));
    variables
}

/// Whether a variable's name or its value suggests a key, a token or a password.
pub fn is_secret(name: &str, value: &str) -> bool {
    is_secret_name(name) || is_secret_value(value)
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    let is_secret = |word: &str| SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    // git counts its numbered settings, and fails when one is missing.
    !name.starts_with("GIT_CONFIG_KEY_")
        && (SECRET_PARTS.iter().any(|part| name.contains(part))
            || name.split(|c: char| !c.is_ascii_alphabetic()).any(is_secret))
}

fn is_secret_value(value: &str) -> bool {
    let has_password = |address: &str| {
        let authority = address.split(['/', ' ']).next().unwrap_or_default();
        authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'))
    };
    value.len() >= 20 && SECRET_VALUES.iter().any(|start| value.starts_with(start))
        || value.split("://").skip(1).any(has_password)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_ordinary_settings() {
        for name in ["OPENAI_API_KEY", "GH_TOKEN", "PGPASSWORD", "MYSQL_PWD", "npm_config__authToken", "API_KEY2"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["PATH", "PWD", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "KEYTIMEOUT", "GIT_CONFIG_KEY_0"] {
            assert!(!is_secret_name(name), "{name}");
        }
        assert!(is_secret_value("postgres://app:hunter2@db/shop"));
        assert!(!is_secret_value("ssh://git@example.com:22/a:b@c"));
    }
}
