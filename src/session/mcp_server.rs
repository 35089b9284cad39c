//! A preset's tools as an MCP server, on any pair of streams.
//!
//! The gate's questions go to the host's own front end, so a running space can offer its tools to another agent.

use std::sync::Arc;

use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use super::{Agent, toolset};
use crate::lua::{Host, Kind, Module, Risk};

/// Tools that work on space's own conversation with a model, which a client doesn't have.
const OF_A_CONVERSATION: [&str; 2] = ["find_tools", "read_result"];

#[derive(Clone)]
pub struct Offer {
    host: Arc<Host>,
    preset: String,
}

impl Offer {
    pub fn new(agent: &Agent) -> Result<Self> {
        let offer = Self { host: agent.host.clone(), preset: agent.choices().preset_name().into() };
        offer.tools().map(|_| offer)
    }

    /// Only a tool that isn't on offer is an error of the protocol. The model reads all other failures.
    pub async fn find(&self, name: &str) -> Result<Arc<Module>, ErrorData> {
        self.current().await?.into_iter().find(|tool| tool.name == name).ok_or_else(|| {
            ErrorData::invalid_params(format!("the preset {} has no tool named {name:?}", self.preset), None)
        })
    }

    /// The preset's tools, and if it is open, the user's own.
    fn tools(&self) -> Result<Vec<Arc<Module>>> {
        let own = |_: &[String]| self.host.registry.added(Kind::Tool).iter().map(|tool| tool.name.clone()).collect();
        let mut tools = toolset::resolve(&self.host, &self.preset, own)?.tools;
        tools.retain(|tool| !OF_A_CONVERSATION.contains(&&*tool.name));
        Ok(tools)
    }

    async fn current(&self) -> Result<Vec<Arc<Module>>, ErrorData> {
        self.host.refresh().await;
        let preset = self.host.registry.get(Kind::Preset, &self.preset);
        self.host.mcp.discover_tools_for(preset.as_ref().map(|preset| &preset.declared["tools"]), "").await;
        self.tools().map_err(|error| ErrorData::internal_error(format!("{error:#}"), None))
    }
}

/// What differs between space's MCP servers: how a call is run, and who is asked about it.
pub trait ToolRunner: Send + Sync + 'static {
    fn offer(&self) -> &Offer;

    fn call(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + Send;
}

struct Handler<L>(Arc<L>);

impl<L: ToolRunner> ServerHandler for Handler<L> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("space", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: &Arc<Module>| {
            let schema = tool.schema.json.as_object().cloned().unwrap_or_default();
            let read_only = tool.risks.iter().all(|risk| Risk::Read.covers(*risk));
            Tool::new(tool.name.clone(), tool.description().to_owned(), Arc::new(schema))
                .annotate(ToolAnnotations::new().read_only(read_only))
        };
        Ok(ListToolsResult::with_all_items(self.0.offer().current().await?.iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.0.call(request, context).await
    }
}

pub fn cancelled() -> ErrorData {
    ErrorData::internal_error("the call was cancelled", None)
}

pub fn as_result(outcome: Result<String>) -> CallToolResult {
    match outcome {
        Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
        Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
    }
}

/// Answers one client, a message a line, until it leaves or `cancel` fires.
pub async fn serve(
    runner: Arc<impl ToolRunner>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    cancel: &CancellationToken,
) -> Result<()> {
    match Handler(runner).serve_with_ct((input, output), cancel.child_token()).await {
        Ok(running) => running.waiting().await.map(drop).context("the MCP server crashed; please report this"),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => Ok(()),
        Err(error) => Err(error).context("the client doesn't speak MCP"),
    }
}
