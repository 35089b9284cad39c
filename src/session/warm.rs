//! Has the server read the start of the next request, while space waits for the user.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Agent, api, runs, scope};
use crate::event::Event;
use crate::lua::{Kind, call_module};
use crate::model::{ChatRequest, Model, provider_module};
use crate::store::{Message, Role};
use crate::sync::Locked;

/// Loads the model and fills the server's prompt cache, so that the first answer doesn't wait for that.
pub async fn warm_up(agent: &Arc<Agent>, cancel: &CancellationToken) -> Result<()> {
    agent.host.refresh().await;
    let model = agent.model(cancel).await?;
    measure(agent, &model, cancel).await?;
    let Some(mut request) = request_to_cache(agent, &model, cancel).await? else { return Ok(()) };
    // Some templates write the tools only where a user's message follows.
    if request.messages.last().is_some_and(|last| last.role != Role::User) {
        request.messages.push(Message::new(Role::User, "."));
    }
    agent.models.prefill(&model, &request, cancel).await
}

/// Has the server read the model's last reply as the next request will have it, which may not be as it was written.
/// Nothing is put after the reply, since some models can't take a token back out of their cache.
pub async fn prefetch(agent: &Arc<Agent>, cancel: &CancellationToken) -> Result<()> {
    // Otherwise a workflow is between its own questions, and the cache holds those.
    if agent.conversation.locked().window.last().is_none_or(|last| last.role != Role::Assistant) {
        return Ok(());
    }
    let model = agent.model(cancel).await?;
    let Some(request) = request_to_cache(agent, &model, cancel).await? else { return Ok(()) };
    agent.models.prefill(&model, &request, cancel).await
}

/// `None` for a server that gains nothing from it.
async fn request_to_cache(
    agent: &Arc<Agent>,
    model: &Model,
    cancel: &CancellationToken,
) -> Result<Option<ChatRequest>> {
    if model.remote || provider_module(&agent.host, &model.provider)?.declared["warm_up"] != true {
        return Ok(None);
    }
    let mut request = next_request(agent, model, cancel).await?;
    if model.meter.tokens(&request) > model.prompt_room() {
        request = ChatRequest::default();
    }
    Ok(Some(ChatRequest { max_tokens: Some(1), schema: None, ..request }))
}

/// A log holds no count of tokens, so a resumed conversation has an estimate until the server counts again.
async fn measure(agent: &Arc<Agent>, model: &Model, cancel: &CancellationToken) -> Result<()> {
    let unmeasured = |it: &super::Conversation| (it.tokens == 0 && !it.window.is_empty()).then(|| it.id.clone());
    let Some(id) = unmeasured(&agent.conversation.locked()) else { return Ok(()) };
    let (input_tokens, window) = (model.meter.tokens(&next_request(agent, model, cancel).await?), model.window);
    let mut conversation = agent.conversation.locked();
    if unmeasured(&conversation) == Some(id) {
        conversation.tokens = input_tokens;
        agent.host.events.send(Event::Usage { input_tokens, output_tokens: 0, window, tokens_per_second: None });
    }
    Ok(())
}

/// How the workflow says that its next request starts.
pub async fn next_request(agent: &Arc<Agent>, model: &Model, cancel: &CancellationToken) -> Result<ChatRequest> {
    let workflow = agent.host.registry.find(Kind::Workflow, &agent.choices().workflow_for(model))?;
    let start = match workflow.has_function("warm_up") {
        true => {
            let job = runs::job(agent, "", &[], cancel).await?;
            call_module(&agent.host, &workflow, Some("warm_up"), vec![job], scope(agent, cancel))
                .await?
                .into_result()?
        }
        false => workflow.declared["warm_up"].clone(),
    };
    match start {
        // As in `space.model.ask`: some templates write the choice of thinking into the prompt.
        Value::Array(messages) => api::parse_request(json!({ "messages": messages, "think": false })),
        Value::Null => Ok(ChatRequest::default()),
        request => api::parse_request(request),
    }
}
