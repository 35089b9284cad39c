//! Offers the preset's tools to a back end over MCP. They run in this process, so their questions reach its user.

#![cfg_attr(not(unix), allow(dead_code))]

use std::path::Path;

use anyhow::Result;
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::session::mcp_server::{Offer, ToolRunner, as_result, cancelled};

/// A call that the other agent makes to one of space's tools.
pub struct BridgedCall {
    pub name: String,
    pub arguments: Value,
    pub cancel: CancellationToken,
    pub reply: oneshot::Sender<Result<String>>,
}

pub struct Bridge {
    pub offer: Offer,
    pub calls: mpsc::Sender<BridgedCall>,
    /// Fires when the turn ends.
    pub ended: CancellationToken,
}

impl Bridge {
    /// Gives the command that speaks MCP on its standard input and output. It can be run once.
    #[cfg(unix)]
    pub fn open(self, socket: &Path) -> Result<Vec<String>> {
        use anyhow::Context;
        let listener = tokio::net::UnixListener::bind(socket)
            .with_context(|| format!("cannot listen at {}; check TMPDIR", socket.display()))?;
        let ended = self.ended.clone();
        tokio::spawn(async move {
            let Some(Ok((stream, _))) = ended.run_until_cancelled(listener.accept()).await else { return };
            // No command that a tool runs later may take the back end's place.
            drop(listener);
            let (input, output) = stream.into_split();
            let _ = crate::session::mcp_server::serve(std::sync::Arc::new(self), input, output, &ended).await;
        });
        let program = std::env::current_exe().context("cannot find space's own program")?;
        Ok(vec![program.to_string_lossy().into(), "bridge".into(), socket.to_string_lossy().into()])
    }

    #[cfg(not(unix))]
    pub fn open(self, _: &Path) -> Result<Vec<String>> {
        anyhow::bail!("this back end needs a Unix socket; run space under WSL, or choose another provider")
    }
}

impl ToolRunner for Bridge {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = self.offer.find(&request.name).await?.name.clone();
        let cancel = self.ended.child_token();
        let _ends_with_the_request = cancel.clone().drop_guard();
        let (reply, outcome) = oneshot::channel();
        let arguments = request.arguments.unwrap_or_default().into();
        let _ = self.calls.send(BridgedCall { name, arguments, cancel, reply }).await;
        let outcome = context.ct.run_until_cancelled(outcome).await.and_then(Result::ok);
        Ok(as_result(outcome.ok_or_else(cancelled)?).into())
    }
}
