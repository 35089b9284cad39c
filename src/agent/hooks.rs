//! The hooks around a conversation, a turn and a request. What they add is recorded, so that a prefix never changes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Agent, Attachment, Model};
use crate::event::Reason;
use crate::script::{Moment, Scope};
use crate::store::{Message, Role};
use crate::sync::Locked;

/// How often `turn_end` may send the model back to work in one turn.
const MAX_FOLLOW_UPS: usize = 3;
/// For `conversation_end`, where nobody is left to interrupt it.
const END_LIMIT: Duration = Duration::from_secs(10);

impl Agent {
    pub(super) async fn hooked_turn(self: &Arc<Self>, prompt: &str, cancel: &CancellationToken) -> Result<Reason> {
        self.host.refresh().await;
        let scope = self.scope(cancel);
        self.start_conversation(&scope).await?;
        let start = self.host.run_hooks(Moment::TurnStart, &scope, || json!({ "prompt": prompt })).await?;
        let mut prompt = start.event["prompt"].as_str().unwrap_or(prompt).to_owned();
        self.attach_context(start.context);
        for _ in 0..=MAX_FOLLOW_UPS {
            let outcome = self.run_turn(&prompt, cancel).await;
            let reason = *outcome.as_ref().unwrap_or(&Reason::Failed);
            if cancel.is_cancelled() {
                return outcome;
            }
            let event = || json!({ "prompt": prompt, "answer": self.answer(), "reason": reason });
            let end = self.host.run_hooks(Moment::TurnEnd, &scope, event).await;
            let end = outcome.and(end)?;
            self.attach_context(end.context);
            match end.event["follow_up"].as_str().filter(|_| reason == Reason::Done) {
                Some(next) => next.clone_into(&mut prompt),
                None => return Ok(reason),
            }
            self.host.events.send(crate::event::Event::Retry { reason: "A hook asks for more".into() });
        }
        self.host.events.notice(format!("Stopped: a hook still asks for more after {MAX_FOLLOW_UPS} follow-ups."));
        Ok(Reason::Limit)
    }

    async fn start_conversation(self: &Arc<Self>, scope: &Scope) -> Result<()> {
        let (id, resumed) = {
            let conversation = self.conversation.locked();
            (conversation.id.clone(), !conversation.window.is_empty())
        };
        if self.started.locked().as_ref() != Some(&id) {
            self.end_conversation(&scope.cancel).await;
            let event = || json!({ "id": id, "resumed": resumed });
            self.attach_context(self.host.run_hooks(Moment::ConversationStart, scope, event).await?.context);
            *self.started.locked() = Some(id);
        }
        Ok(())
    }

    /// Tells the hooks that the conversation which had the latest turn is over. A front end calls it before it quits.
    pub async fn end_conversation(self: &Arc<Self>, cancel: &CancellationToken) {
        let Some(id) = self.started.locked().take().filter(|_| !cancel.is_cancelled()) else { return };
        if let Err(error) =
            self.host.run_hooks(Moment::ConversationEnd, &self.scope(cancel), || json!({ "id": id })).await
        {
            self.host.events.notice(format!("{error:#}"));
        }
    }

    /// Like `end_conversation`, once the user has left. Close the events first, so that no question waits.
    pub async fn end_unattended(self: &Arc<Self>) {
        let _ = tokio::time::timeout(END_LIMIT, self.end_conversation(&CancellationToken::new())).await;
    }

    fn attach_context(&self, context: Vec<String>) {
        context.into_iter().for_each(|text| self.attach(Attachment::text("Context", text)));
    }

    /// The messages that hooks add to a request, less those that it holds already.
    pub(super) async fn before_request(
        &self,
        model: &Model,
        scope: &Scope,
        messages: impl Fn() -> Vec<Message>,
    ) -> Result<Vec<Message>> {
        let Model { name, provider, remote, .. } = model;
        let event = || json!({ "model": name, "provider": provider, "remote": remote, "messages": messages() });
        let context = self.host.run_hooks(Moment::BeforeRequest, scope, event).await?.context;
        let is_new = |text: &String| !messages().iter().any(|message| message.content == *text);
        Ok(context.into_iter().filter(is_new).map(|text| Message::new(Role::User, text)).collect())
    }
}
