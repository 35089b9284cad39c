//! The Agent Client Protocol, for editors. Each of its sessions is one conversation, with a host of its own.

mod session;
mod stdio;
mod updates;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, ClientRequest, Implementation, InitializeResponse, ListSessionsResponse,
    LoadSessionResponse, McpCapabilities, NewSessionResponse, PromptCapabilities, PromptRequest, PromptResponse,
    SessionCapabilities, SessionCloseCapabilities, SessionId, SessionInfo, SessionListCapabilities,
};
use agent_client_protocol::{Error, ErrorCode, on_receive_notification, on_receive_request};
use anyhow::{Context, Result, anyhow, ensure};
use futures_util::FutureExt;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::event::EventReceiver;
use crate::session::Agent;
use crate::store::Log;
use crate::sync::Locked;
use session::Session;
use updates::EditorConnection;

const MAX_SESSIONS: usize = 100;
const PAGE: usize = 100;

/// Makes the agent for a folder.
pub type Open = Box<dyn Fn(&Path) -> Result<(Arc<Agent>, EventReceiver)> + Send + Sync>;

struct AcpServer {
    open: Open,
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
    turns: Mutex<JoinSet<()>>,
    closing: CancellationToken,
}

/// Returns once the editor has gone or `cancel` fired, and every turn has closed its records.
pub async fn serve(open: Open, cancel: &CancellationToken) -> Result<()> {
    let server = AcpServer { open, sessions: Mutex::default(), turns: Mutex::default(), closing: cancel.child_token() };
    let served = agent_client_protocol::Agent
        .v1()
        .on_receive_request(
            async |request: ClientRequest, responder, editor| server.answer(request, responder, &editor),
            on_receive_request!(),
        )
        .on_receive_notification(
            async |request: CancelNotification, _editor| {
                server.session(&request.session_id).iter().for_each(|session| session.cancel());
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(stdio::transport(), async |editor: EditorConnection| {
            cancel.run_until_cancelled(editor.incoming_closed()).await;
            Ok(())
        })
        .await;
    server.closing.cancel();
    let turns = std::mem::take(&mut *server.turns.locked());
    turns.join_all().await;
    let sessions = std::mem::take(&mut *server.sessions.locked());
    futures_util::future::join_all(sessions.into_values().map(Session::end)).await;
    served.map_err(|error| anyhow!("the connection to the editor broke: {error}"))
}

impl AcpServer {
    /// Nothing here waits: the next message, which may be a cancellation, is read only after it returns.
    fn answer(&self, request: ClientRequest, responder: Responder, editor: &EditorConnection) -> Result<(), Error> {
        let mut opened = None;
        let answer = match request {
            ClientRequest::InitializeRequest(_) => Ok(json!(introduction())),
            ClientRequest::NewSessionRequest(request) => self.add(&request.cwd, None, editor).map(|session| {
                session.offer_servers(request.mcp_servers);
                let session = opened.insert(session);
                json!(NewSessionResponse::new(session.id.clone()).modes(session.modes()))
            }),
            ClientRequest::LoadSessionRequest(request) => {
                let id = request.session_id;
                self.session(&id).or_else(|_| self.add(&request.cwd, Some(id), editor)).map(|session| {
                    session.offer_servers(request.mcp_servers);
                    session.replay();
                    json!(LoadSessionResponse::new().modes(opened.insert(session).modes()))
                })
            }
            ClientRequest::ListSessionsRequest(request) => self.list(request.cwd.as_deref(), request.cursor),
            ClientRequest::SetSessionModeRequest(request) => (self.session(&request.session_id))
                .and_then(|session| session.set_mode(&request.mode_id.0))
                .map(|()| json!({})),
            ClientRequest::CloseSessionRequest(request) => match self.session(&request.session_id) {
                Ok(session) => {
                    self.sessions.locked().remove(&session.id);
                    return self.answer_later(responder, session.end().map(|()| Ok(json!({}))));
                }
                Err(error) => Err(error),
            },
            ClientRequest::PromptRequest(request) => match self.begin(request) {
                Ok(turn) => return self.answer_later(responder, turn),
                Err(error) => Err(error),
            },
            _ => return responder.respond_with_error(Error::method_not_found()),
        };
        responder.respond_with_result(answer.map_err(|e| Error::new(ErrorCode::INVALID_PARAMS, format!("{e:#}"))))?;
        // Only now does the editor know the session's id.
        opened.iter().for_each(|session| session.announce_commands_soon());
        Ok(())
    }

    fn answer_later(
        &self,
        responder: Responder,
        answer: impl Future<Output = Result<Value, Error>> + Send + 'static,
    ) -> Result<(), Error> {
        let mut turns = self.turns.locked();
        while turns.try_join_next().is_some() {}
        turns.spawn(async move { drop(responder.respond_with_result(answer.await)) });
        Ok(())
    }

    fn begin(&self, request: PromptRequest) -> Result<impl Future<Output = Result<Value, Error>> + use<>> {
        let turn = self.session(&request.session_id)?.begin(request.prompt, self.closing.child_token())?;
        Ok(async move {
            let reason = turn.await.map_err(|error| Error::new(ErrorCode::INTERNAL_ERROR, format!("{error:#}")))?;
            Ok(json!(PromptResponse::new(reason)))
        })
    }

    fn add(&self, folder: &Path, stored: Option<SessionId>, editor: &EditorConnection) -> Result<Arc<Session>> {
        ensure!(folder.is_absolute(), "`cwd` must be an absolute path, not {}", folder.display());
        ensure!(self.sessions.locked().len() < MAX_SESSIONS, "{MAX_SESSIONS} sessions are open; close one first");
        let (agent, events) = (self.open)(folder)?;
        if let Some(id) = &stored {
            agent.resume(Some(&id.0))?;
        }
        let id = stored.unwrap_or_else(|| SessionId::new(agent.state().id));
        let session = Arc::new(Session::new(id.clone(), agent, events, editor.clone()));
        self.sessions.locked().insert(id, session.clone());
        Ok(session)
    }

    fn session(&self, id: &SessionId) -> Result<Arc<Session>> {
        let session = self.sessions.locked().get(id).cloned();
        session.with_context(|| format!("no session {:?} is open; use session/new or session/load", id.0))
    }

    /// A cursor is the number of conversations on the pages before.
    fn list(&self, folder: Option<&Path>, cursor: Option<String>) -> Result<Value> {
        let start = cursor.map_or(Ok(0), |cursor| cursor.parse()).context("`cursor` is not one that space gave")?;
        let (agent, _) = (self.open)(folder.unwrap_or(Path::new(".")))?;
        let places = &agent.host.places;
        let mut headers: Vec<_> = match folder {
            Some(_) => Log::list_here(places).skip(start).take(PAGE + 1).collect(),
            None => Log::list(places).filter(|header| !header.project.is_empty()).skip(start).take(PAGE + 1).collect(),
        };
        let next = (headers.len() > PAGE).then(|| (start + PAGE).to_string());
        headers.truncate(PAGE);
        let listed = headers.into_iter().map(|header| {
            let used = Log::last_used(places, &header.id).map(|time| time.to_string());
            let folder = folder.unwrap_or(Path::new(&header.project));
            SessionInfo::new(header.id, folder).title(header.title).updated_at(used)
        });
        Ok(json!(ListSessionsResponse::new(listed.collect()).next_cursor(next)))
    }
}

fn introduction() -> InitializeResponse {
    let sessions =
        SessionCapabilities::new().list(SessionListCapabilities::new()).close(SessionCloseCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().embedded_context(true).image(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("space", env!("CARGO_PKG_VERSION")))
}
