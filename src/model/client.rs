//! Calls a provider's functions. Each call gets its server's address and key, if the settings allow that server.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::key::ApiKeys;
use super::server::ModelServer;
use crate::lua::{Endpoint, Host, Scope, call_module};

pub struct ProviderClient {
    pub host: Arc<Host>,
    keys: ApiKeys,
}

impl ProviderClient {
    pub fn new(host: Arc<Host>) -> Self {
        Self { keys: ApiKeys::new(host.clone()), host }
    }

    /// `None` for a provider that talks to no server.
    pub async fn endpoint(&self, server: &ModelServer, cancel: &CancellationToken) -> Result<Option<Endpoint>> {
        let Some(address) = server.address.clone() else { return Ok(None) };
        server.require_allowed(&self.host.config)?;
        Ok(Some(Endpoint { address, key: self.keys.header(server, cancel).await? }))
    }

    pub async fn call(
        &self,
        server: &ModelServer,
        function: &'static str,
        arguments: Vec<Value>,
        mut scope: Scope,
    ) -> Result<Value> {
        scope.endpoint = self.endpoint(server, &scope.cancel).await?;
        let returned = call_module(&self.host, &server.module, Some(function), arguments, scope).await?;
        if returned.value.is_null() && returned.reason.is_object() {
            return Err(self.keys.with_advice(server, serde_json::from_value(returned.reason)?).into());
        }
        returned.into_result()
    }
}
