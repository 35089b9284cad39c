//! From a provider's or an endpoint's name to a module and the address that it talks to.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use url::Url;

use crate::gate::host_matches;
use crate::lua::{Host, Kind, Module};
use crate::net;
use crate::store::{Config, EndpointSettings, Env};

/// What an endpoint speaks unless it says otherwise.
const COMPATIBLE: &str = "openai-compatible";

pub struct ModelServer {
    pub name: String,
    pub module: Arc<Module>,
    /// Empty where config.toml has no endpoint of this name.
    pub settings: EndpointSettings,
    /// `None` for a provider that talks to no server.
    pub address: Option<Url>,
}

impl ModelServer {
    /// Takes any name that `--provider` does.
    pub fn find(host: &Host, name: &str) -> Result<Self> {
        Self::with_module(host, name, provider_module(host, name)?)
    }

    pub(super) fn with_module(host: &Host, name: &str, module: Arc<Module>) -> Result<Self> {
        let settings = host.config.endpoints.get(name).cloned().unwrap_or_default();
        let address = match &settings.address {
            Some(address) => Some(parse(address, &format!("`address` under [endpoints.{name}]"))?),
            None => declared_address(&module, &host.env)?,
        };
        Ok(Self { name: name.into(), module, settings, address })
    }

    pub fn default_model(host: &Host, name: &str) -> Option<String> {
        let configured = host.config.endpoints.get(name).and_then(|settings| settings.model.clone());
        configured.or_else(|| Some(provider_module(host, name).ok()?.declared["default_model"].as_str()?.into()))
    }

    pub(super) fn require_allowed(&self, config: &Config) -> Result<()> {
        let Some(address) = self.address.as_ref().filter(|_| self.is_remote()) else { return Ok(()) };
        ensure!(!config.offline, "{} is not on this machine, and config.toml has `offline = true`", self.origin());
        let is_denied = config.deny.hosts.iter().any(|rule| host_matches(rule, address.host_str().unwrap_or("")));
        ensure!(!is_denied, "{} is refused by a `deny` rule in config.toml", self.origin());
        Ok(())
    }

    pub(super) fn has_password(&self) -> bool {
        self.address.as_ref().is_some_and(|address| address.password().is_some())
    }

    pub fn is_remote(&self) -> bool {
        self.address.as_ref().is_some_and(|address| !net::is_loopback(address))
    }

    /// The bytes of memory that the server's machine has, if that is this one.
    pub fn memory(&self) -> Option<u64> {
        machine_memory().filter(|_| !self.is_remote())
    }

    /// The address without a path or a password, fit to be shown.
    pub fn origin(&self) -> String {
        self.address.as_ref().map(|address| address.origin().ascii_serialization()).unwrap_or_default()
    }

    pub fn remote_notice(&self, model: &str) -> String {
        let place = if self.is_remote() { format!(" for {}", self.origin()) } else { String::new() };
        let manner = if place.contains("http://") { ", unencrypted" } else { "" };
        format!("{model} is a remote model: this conversation leaves your machine{place}{manner}.")
    }
}

/// The module behind a name that `--provider` takes.
pub fn provider_module(host: &Host, name: &str) -> Result<Arc<Module>> {
    let (registry, endpoints) = (&host.registry, &host.config.endpoints);
    match endpoints.get(name).map(|settings| &settings.provider) {
        Some(Some(provider)) => registry.find(Kind::Provider, provider).with_context(|| format!("endpoints.{name}")),
        Some(None) if !registry.names(Kind::Provider).contains(name) => registry.find(Kind::Provider, COMPATIBLE),
        None if !endpoints.is_empty() => registry.find(Kind::Provider, name).map_err(|error| {
            anyhow!("{error} (and the endpoints {})", Vec::from_iter(endpoints.keys().cloned()).join(", "))
        }),
        _ => registry.find(Kind::Provider, name),
    }
}

/// Where a module talks to when no endpoint says otherwise.
pub fn declared_address(module: &Module, env: &Env) -> Result<Option<Url>> {
    let variable = module.declared["address_variable"].as_str();
    match (variable.map(|name| (name, env.get(name))), module.declared["address"].as_str()) {
        (Some(("OLLAMA_HOST", _)), _) => net::ollama_address_with_login(env).map(Some),
        (Some((name, Some(address))), _) => parse(address, name).map(Some),
        (_, Some(address)) => parse(address, &format!("`address` in {}", module.source.path)).map(Some),
        (Some((name, None)), None) => Err(anyhow!(
            "{} needs an address: set {name}, such as to http://localhost:8000/v1, or add an endpoint to config.toml",
            module.name
        )),
        (None, None) => Ok(None),
    }
}

/// The error leaves the text out: it may hold a password, or come from any variable that a module names.
fn parse(text: &str, source: &str) -> Result<Url> {
    let address = Url::parse(text.trim()).ok().filter(|address| ["http", "https"].contains(&address.scheme()));
    let mut address = address.with_context(|| format!("{source} is not an address like https://host/v1"))?;
    // Servers print the address that they listen on, and users copy it.
    if address.host_str() == Some("0.0.0.0") {
        address.set_host(Some("127.0.0.1"))?;
    }
    Ok(address)
}

fn machine_memory() -> Option<u64> {
    #[cfg(unix)]
    {
        // SAFETY: `sysconf` only reads a value of the system's.
        let read = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
        read(libc::_SC_PHYS_PAGES)?.checked_mul(read(libc::_SC_PAGESIZE)?)
    }
    #[cfg(not(unix))]
    None
}
