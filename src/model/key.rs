//! A provider's key: where it comes from, and the one address that it may go to.
//!
//! Only space's own providers and the user's own files pair a key with an address. A pack or a project never does.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use tokio_util::sync::CancellationToken;

use super::failure::{Failure, FailureKind};
use super::server::{ModelServer, declared_address};
use crate::lua::{Host, Kind, Layer, Module};
use crate::net;
use crate::process::{Program, Request};
use crate::sync::Locked;

const COMMAND_LIMIT: Duration = Duration::from_secs(60);
const MAX_KEY_BYTES: usize = 16_000;
/// A shorter key is likely a stand-in such as `lm-studio`, which a project's code may hold too.
const WORTH_HIDING: usize = 20;

pub struct ApiKeys {
    host: Arc<Host>,
    /// By the name of their provider or endpoint.
    in_use: Mutex<BTreeMap<String, String>>,
}

enum KeySource<'a> {
    Variable(&'a str),
    Command(&'a str),
}

impl ApiKeys {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, in_use: Mutex::default() }
    }

    pub(super) async fn header(
        &self,
        server: &ModelServer,
        cancel: &CancellationToken,
    ) -> Result<Option<(HeaderName, HeaderValue)>> {
        let Some(source) = self.key_source(server)? else { return Ok(None) };
        let (known, declared) = (self.in_use.locked().get(&server.name).cloned(), &server.module.declared);
        let key = match (source, known) {
            (KeySource::Command(_), Some(key)) => key,
            (KeySource::Command(line), None) => self.run_key_command(line, cancel).await?,
            (KeySource::Variable(name), _) => match self.host.variable(name).filter(|key| !key.trim().is_empty()) {
                Some(key) => key.trim().into(),
                None if declared["key_optional"] == true && server.settings.key_variable.is_none() => return Ok(None),
                None => bail!("{0} needs a key: set {name}, or `key_command` under [endpoints.{0}]", server.name),
            },
        };
        let is_plain = key.len() <= MAX_KEY_BYTES && key.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(is_plain, "the key for {} is not one word of ASCII, of up to 16,000 bytes; copy it again", server.name);
        let name = server.settings.key_header.as_deref().or(declared["key_header"].as_str());
        let name = name.map_or(Ok(AUTHORIZATION), HeaderName::try_from).context("`key_header` is no header's name")?;
        let mut value =
            HeaderValue::try_from(if name == AUTHORIZATION { format!("Bearer {key}") } else { key.clone() })?;
        value.set_sensitive(true);
        if key.len() >= WORTH_HIDING {
            self.host.secrets.know(&key);
        }
        self.in_use.locked().insert(server.name.clone(), key);
        Ok(Some((name, value)))
    }

    /// Says where a refused key came from, and forgets it, so that a command can give a fresh one.
    pub(super) fn with_advice(&self, server: &ModelServer, mut failure: Failure) -> Failure {
        if failure.kind == FailureKind::Unauthorized {
            self.in_use.locked().remove(&server.name);
            failure.message.push_str(&match self.key_source(server) {
                _ if server.has_password() => ". Check the name and the password in the address".into(),
                Ok(Some(KeySource::Variable(name))) => format!(". Check {name}"),
                _ => format!(". Check `key_variable` or `key_command` under [endpoints.{}]", server.name),
            });
        }
        failure
    }

    fn key_source<'a>(&self, server: &'a ModelServer) -> Result<Option<KeySource<'a>>> {
        let ModelServer { name, module, settings, address } = server;
        let talks_there = |module: &Module| {
            let declared = declared_address(module, &self.host.env).ok().flatten();
            declared.map(|it| it.origin()) == address.as_ref().map(|it| it.origin())
        };
        let built_in = |name: &str| self.host.registry.shipped(Kind::Provider, name).filter(|it| talks_there(it));
        let own = settings.key_command.as_deref().map(KeySource::Command);
        let (source, is_paired) = match (own.or(settings.key_variable.as_deref().map(KeySource::Variable)), module) {
            (Some(source), _) => {
                let is_users_address = settings.address.is_some() || built_in(&module.name).is_some();
                let is_users_module = module.layer == Layer::User && !self.is_shipped(&module.name);
                (source, !settings.from_project && (is_users_address || is_users_module))
            }
            (None, module) => {
                // Both would go in the same header.
                if server.has_password() && module.declared["key_optional"] == true {
                    return Ok(None);
                }
                // An endpoint at another host doesn't inherit the module's key.
                let variable = module.declared["key_variable"].as_str().filter(|_| talks_there(module));
                let Some(variable) = variable else { return Ok(None) };
                let sends_it = |name: &String| built_in(name).is_some_and(|it| it.declared["key_variable"] == variable);
                let is_paired = sends_it(&module.name)
                    || self.host.registry.names(Kind::Provider).iter().any(sends_it)
                    || (module.layer == Layer::User && !self.host.is_reserved_key(variable));
                (KeySource::Variable(variable), is_paired)
            }
        };
        let setting = match source {
            KeySource::Variable(variable) => format!("key_variable = {variable:?}"),
            KeySource::Command(line) => format!("key_command = {line:?}"),
        };
        ensure!(
            is_paired,
            "{} would send a key to {}, which only you may decide. If you want that, put this in {}:\n\
             [endpoints.{name}]\nprovider = {:?}\naddress = {:?}\n{setting}",
            if settings.from_project { "this project's config.toml" } else { &module.source.path },
            server.origin(),
            self.host.places.config.join("config.toml").display(),
            module.name,
            address.as_ref().map_or(String::new(), |address| net::without_login(address).into()),
        );
        Ok(Some(source))
    }

    fn is_shipped(&self, provider: &str) -> bool {
        self.host.registry.shipped(Kind::Provider, provider).is_some()
    }

    /// The user's own line, so it runs unasked and outside the sandbox, but not in a project that could steer it.
    async fn run_key_command(&self, line: &str, cancel: &CancellationToken) -> Result<String> {
        let request = Request::new(Program::Shell(line.into()), self.host.places.config.clone());
        let (request, host, cancel) = (Request { unconfined: true, ..request }, self.host.clone(), cancel.clone());
        let outcome = tokio::task::spawn_blocking(move || host.runner.run(request, COMMAND_LIMIT, &cancel)).await??;
        ensure!(!outcome.timed_out, "`key_command` gave no key in 60 s; it has no terminal to ask on");
        let output = String::from_utf8_lossy(&outcome.stdout);
        // Password stores put notes after the first line. Neither stream is shown, since either may hold the key.
        let key = output.lines().map(str::trim).find(|line| !line.is_empty()).filter(|_| outcome.code == Some(0));
        key.map(str::to_owned).context("`key_command` failed or printed nothing; run it yourself to see why")
    }
}
