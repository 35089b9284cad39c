//! From a provider's or an endpoint's name to a module and the address that it talks to.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use url::Url;

use super::Failure;
use crate::agent::Agent;
use crate::gate::host_matches;
use crate::net;
use crate::script::{Endpoint, Kind, Module, Returned, Scope};
use crate::store::{EndpointSettings, Env};

/// What an endpoint speaks unless it says otherwise.
const COMPATIBLE: &str = "openai-compatible";

pub struct Server {
    pub name: String,
    pub module: Arc<Module>,
    /// Empty where config.toml has no endpoint of this name.
    pub settings: EndpointSettings,
    /// `None` for a provider that talks to no server.
    pub address: Option<Url>,
}

impl Server {
    pub fn is_remote(&self) -> bool {
        self.address.as_ref().is_some_and(|address| !net::is_loopback(address))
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

impl Agent {
    /// The module behind a name that `--provider` takes.
    pub(in crate::agent) fn provider_module(&self, name: &str) -> Result<Arc<Module>> {
        let (registry, endpoints) = (&self.host.registry, &self.host.config.endpoints);
        match endpoints.get(name).map(|settings| &settings.provider) {
            Some(Some(provider)) => {
                registry.find(Kind::Provider, provider).with_context(|| format!("endpoints.{name}"))
            }
            Some(None) if !registry.names(Kind::Provider).contains(name) => registry.find(Kind::Provider, COMPATIBLE),
            None if !endpoints.is_empty() => registry.find(Kind::Provider, name).map_err(|error| {
                anyhow!("{error} (and the endpoints {})", Vec::from_iter(endpoints.keys().cloned()).join(", "))
            }),
            _ => registry.find(Kind::Provider, name),
        }
    }

    pub(super) fn default_model(&self, name: &str) -> Option<String> {
        let configured = self.host.config.endpoints.get(name).and_then(|settings| settings.model.clone());
        configured.or_else(|| Some(self.provider_module(name).ok()?.declared["default_model"].as_str()?.into()))
    }

    pub(super) fn server(&self, name: &str) -> Result<Server> {
        let module = self.provider_module(name)?;
        let settings = self.host.config.endpoints.get(name).cloned().unwrap_or_default();
        let address = match &settings.address {
            Some(address) => Some(parse(address, &format!("`address` under [endpoints.{name}]"))?),
            None => declared_address(&module, &self.host.env)?,
        };
        Ok(Server { name: name.into(), module, settings, address })
    }

    pub(in crate::agent) fn is_remote(&self, provider: &str) -> bool {
        self.server(provider).is_ok_and(|server| server.is_remote())
    }

    pub(super) async fn call_provider(
        &self,
        server: &Server,
        function: &'static str,
        arguments: Vec<Value>,
        mut scope: Scope,
    ) -> Result<Value> {
        if let Some(address) = server.address.clone() {
            let (config, origin) = (&self.host.config, server.origin());
            let is_forbidden = config.offline && server.is_remote();
            ensure!(!is_forbidden, "{origin} is not on this machine, and config.toml has `offline = true`");
            let is_denied = |rule: &String| server.is_remote() && host_matches(rule, address.host_str().unwrap_or(""));
            ensure!(!config.deny.hosts.iter().any(is_denied), "{origin} is refused by a `deny` rule in config.toml");
            scope.endpoint = Some(Endpoint { address, key: self.key_header(server, &scope.cancel).await? });
        }
        match self.host.call(&server.module, Some(function), arguments, scope).await? {
            Returned { value: Value::Null, reason } if reason.is_object() => {
                Err(self.with_key_advice(server, serde_json::from_value::<Failure>(reason)?).into())
            }
            returned => returned.into_result(),
        }
    }
}

/// Where a module talks to when no endpoint says otherwise.
pub fn declared_address(module: &Module, env: &Env) -> Result<Option<Url>> {
    let variable = module.declared["address_variable"].as_str();
    match (variable.map(|name| (name, env.get(name))), module.declared["address"].as_str()) {
        (Some(("OLLAMA_HOST", _)), _) => net::ollama_address(env).map(Some),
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
