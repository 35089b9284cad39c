//! Lends the preset's tools to a back end over MCP. They run in this process, so their questions reach its user.

use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::net::UnixListener;
use tokio::sync::{mpsc, oneshot};

use super::Borrowed;
use super::api::Resources;
use crate::script::mcp::offer::{Offer, serve};

struct Bridge {
    offer: Offer,
    lend: mpsc::Sender<Borrowed>,
}

/// Gives the command that speaks MCP on its standard input and output. It can be run once.
pub fn open(turn: &Resources) -> Result<Vec<String>> {
    let (agent, ended) = (&turn.agent, turn.ended.clone());
    let preset = agent.choices().preset.unwrap_or_else(|| "default".into());
    let offer = Offer { host: agent.host.clone(), preset, scope: agent.scope(&ended) };
    offer.tools()?;
    let socket = turn.folder.path().join("tools");
    let listener =
        UnixListener::bind(&socket).with_context(|| format!("cannot listen at {}; check TMPDIR", socket.display()))?;
    let bridge = Bridge { offer, lend: turn.lend.clone() };
    tokio::spawn(async move {
        let Some(Ok((stream, _))) = ended.run_until_cancelled(listener.accept()).await else { return };
        // No command that a tool runs later may take the back end's place.
        drop(listener);
        let (input, output) = stream.into_split();
        let _ = serve(bridge, input, output, &ended).await;
    });
    let program = std::env::current_exe().context("cannot find space's own program")?;
    Ok(vec![program.to_string_lossy().into(), "bridge".into(), socket.to_string_lossy().into()])
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        self.offer.get_info()
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.offer.list_tools(page, context).await
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = request.name.to_string();
        if !self.offer.tools().is_ok_and(|tools| tools.iter().any(|tool| tool.name == name)) {
            return Err(ErrorData::invalid_params(format!("no tool named {name:?} is on offer"), None));
        }
        let (cancel, (reply, outcome)) = (self.offer.scope.cancel.child_token(), oneshot::channel());
        let _ends_with_the_request = cancel.clone().drop_guard();
        let arguments = request.arguments.unwrap_or_default().into();
        let _ = self.lend.send(Borrowed { name, arguments, cancel, reply }).await;
        let result = match context.ct.run_until_cancelled(outcome).await {
            Some(Ok(Ok(text))) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Some(Ok(Err(error))) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
            _ => return Err(ErrorData::internal_error("the call was cancelled", None)),
        };
        Ok(result.into())
    }
}
