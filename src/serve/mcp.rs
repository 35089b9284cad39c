//! `space mcp serve`: a preset's tools for a client, which is also who the gate's questions go to.
//!
//! Calls run one at a time, so that each question belongs to one call, and each call is one step of undo.

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, InputRequiredResult, ProtocolVersion};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::event::Answer;
use crate::lua::tools::run_for_model;
use crate::session::mcp_server::{Offer, ToolRunner, as_result, cancelled};
use crate::session::{Agent, scope};

/// A question of the gate's in words, and where its answer goes.
pub type Asked = (String, oneshot::Sender<Answer>);

pub struct StdioServer {
    agent: Arc<Agent>,
    offer: Offer,
    cancel: CancellationToken,
    desk: Mutex<Desk>,
}

struct Desk {
    questions: mpsc::UnboundedReceiver<Asked>,
    /// The current revision asks by ending the request. The call waits here until the client repeats it.
    parked: Option<(RunningCall, oneshot::Sender<Answer>)>,
    /// Counts the questions, so that an answer can't be taken for that of a later one.
    asked: u64,
}

struct RunningCall {
    task: JoinHandle<Result<CallToolResult, ErrorData>>,
    cancel: CancellationToken,
}

impl RunningCall {
    async fn stop(self) {
        self.cancel.cancel();
        let _ = self.task.await;
    }
}

impl StdioServer {
    pub fn new(
        agent: Arc<Agent>,
        questions: mpsc::UnboundedReceiver<Asked>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let offer = Offer::new(&agent)?;
        // The client has ways of its own to read a file.
        agent.host.workspace.assume_all_seen();
        Ok(Self { agent, offer, cancel: cancel.clone(), desk: Mutex::new(Desk { questions, parked: None, asked: 0 }) })
    }

    /// Ends the call that is under way, and lets it close its step of undo.
    pub async fn finish(&self) {
        let mut desk = self.desk.lock().await;
        if let Some((running, _)) = desk.parked.take() {
            running.stop().await;
        }
    }

    async fn start_or_resume(&self, desk: &mut Desk, request: CallToolRequestParams) -> Result<RunningCall, ErrorData> {
        if let Some(state) = &request.request_state {
            let is_latest = *state == desk.asked.to_string();
            let (running, reply) = desk.parked.take_if(|_| is_latest).ok_or_else(|| {
                ErrorData::invalid_params("a later call took this question's place; call the tool afresh", None)
            })?;
            let _ = reply.send(answer(&json!(request.input_responses)["approval"]));
            return Ok(running);
        }
        if let Some((unanswered, _)) = desk.parked.take() {
            unanswered.stop().await;
        }
        while desk.questions.try_recv().is_ok() {}
        let (agent, offer, cancel) = (self.agent.clone(), self.offer.clone(), self.cancel.child_token());
        let scope = scope(&agent, &cancel);
        let task = tokio::spawn(async move {
            let tool = offer.find(&request.name).await?;
            let arguments = request.arguments.unwrap_or_default().into();
            let run = run_for_model(&agent.host, &tool, &arguments, scope);
            Ok(as_result(agent.tracking_changes(&tool.name, run).await))
        });
        Ok(RunningCall { task, cancel })
    }
}

impl ToolRunner for StdioServer {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut desk = context.ct.run_until_cancelled(self.desk.lock()).await.ok_or_else(cancelled)?;
        let elicitation = context.client_capabilities().and_then(|client| client.elicitation);
        let has_forms = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
        self.agent.host.gate.set_interactive(has_forms);
        let mut running = self.start_or_resume(&mut desk, request).await?;
        loop {
            let (message, reply) = tokio::select! {
                outcome = &mut running.task => return outcome.map_err(internal)?.map(Into::into),
                Some(asked) = desk.questions.recv() => asked,
                () = context.ct.cancelled() => break,
            };
            // Codex with full access accepts a form that has no fields without showing it.
            let fields = json!({ "allow": { "type": "boolean", "title": "Allow this" } });
            let schema = json!({ "type": "object", "properties": fields, "required": ["allow"] });
            let form = json!({ "mode": "form", "message": message, "requestedSchema": schema });
            if context.protocol_version().is_some_and(|used| used.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
                let requests = typed(json!({ "approval": { "method": "elicitation/create", "params": form } }))?;
                desk.asked += 1;
                desk.parked = Some((running, reply));
                return Ok(InputRequiredResult::new(Some(requests), Some(desk.asked.to_string())).into());
            }
            let form = typed(form)?;
            let answered = context.ct.run_until_cancelled(context.peer.create_elicitation(form)).await;
            let _ = reply.send(answer(&json!(answered.and_then(Result::ok))));
        }
        running.stop().await;
        Err(cancelled())
    }
}

fn answer(result: &Value) -> Answer {
    let is_allowed = result["action"] == "accept" && result["content"]["allow"] == true;
    if is_allowed { Answer::Once } else { Answer::Deny(String::new()) }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(internal)
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
