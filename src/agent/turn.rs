//! One turn: from the user's prompt to `done`, by whichever workflow steers.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::calls::Shown;
use super::{Agent, Model};
use crate::event::{Event, Reason};
use crate::script::Kind;
use crate::store::{Message, Record, Role};
use crate::sync::Locked;

impl Agent {
    /// Every way out ends with `Event::Done`.
    pub async fn turn(self: &Arc<Self>, prompt: &str, cancel: &CancellationToken) -> Reason {
        self.as_turn(self.hooked_turn(prompt, cancel), cancel).await
    }

    /// Frames `work` with a turn's first and last events, and makes it one step of undo.
    pub(super) async fn as_turn(
        &self,
        work: impl Future<Output = Result<Reason>>,
        cancel: &CancellationToken,
    ) -> Reason {
        let (id, number) = {
            let conversation = self.conversation.locked();
            (conversation.id.clone(), conversation.prompts().count() + 1)
        };
        self.host.events.send(Event::Session { id: id.clone() });
        self.host.gate.take_denied();
        let outcome = self.tracking_changes(&format!("{id}#{number}"), work).await;
        self.close_open_calls();
        let denied = self.host.gate.take_denied();
        let reason = match outcome {
            _ if cancel.is_cancelled() => Reason::Interrupted,
            Ok(Reason::Done) if denied => Reason::Denied,
            Ok(reason) => reason,
            Err(error) => {
                self.host.events.send(Event::Error { message: format!("{error:#}") });
                if denied { Reason::Denied } else { Reason::Failed }
            }
        };
        self.host.events.send(Event::Done { reason });
        reason
    }

    pub(super) async fn run_turn(self: &Arc<Self>, prompt: &str, cancel: &CancellationToken) -> Result<Reason> {
        self.close_open_calls();
        let typed = |content| Message { prompt: Some(prompt.into()), ..Message::new(Role::User, content) };
        // Even a prompt that reached no model is kept, so that it can be resumed.
        let model = self.model(cancel).await.inspect_err(|_| self.add(typed(prompt.to_owned())))?;
        if self.conversation.locked().model != Some((model.provider.clone(), model.name.clone())) {
            self.record(Record::Model { provider: model.provider.clone(), model: model.name.clone() });
        }
        let preset = self.choices().preset.and_then(|name| self.host.registry.get(Kind::Preset, &name));
        cancel.run_until_cancelled(self.host.meet_mcp_servers_for(preset.as_deref(), prompt)).await;
        let attachments = self.take_attachments(prompt).await;
        let content = self.with_attachments(prompt, &attachments, &model);
        let provider = self.provider_module(&model.provider)?;
        if provider.has_function("turn") {
            return self.run_backend(&provider, &model, typed(content), cancel).await;
        }
        let (images, workflow) = self.take_images(&model).inspect_err(|_| self.add(typed(prompt.to_owned())))?;
        let reason = match workflow.as_str() {
            "agent" => {
                let content = self.with_answer_format(content, cancel).await?;
                self.show_named_tools(prompt);
                let planning = self.planning_instruction(prompt, cancel).await?;
                let content =
                    planning.iter().fold(content, |content, instruction| format!("{content}\n\n{instruction}"));
                self.add(Message { images, ..typed(content) });
                match planning {
                    Some(_) => self.plan_then_work(cancel).await,
                    None => self.work(&mut self.new_guard(), cancel).await,
                }
            }
            name => {
                self.add(typed(content));
                self.run_workflow(name, self.job(prompt, &attachments, cancel).await?, None, cancel).await
            }
        }?;
        if reason == Reason::Done {
            self.shape_answer(cancel).await?;
        }
        Ok(reason)
    }

    /// Naming a tool protocol asks for the loop, since only the loop has one.
    pub(super) fn workflow(&self, model: &Model) -> String {
        let choices = self.choices();
        let by_profile = model.profile.workflow.clone().filter(|name| choices.protocol.is_none() && name != "auto");
        choices.workflow.or(by_profile).unwrap_or_else(|| "agent".into())
    }

    /// Speaks as the assistant.
    pub(super) fn say(&self, text: &str) {
        self.display().finish([Shown::Text(text.into())]);
        self.add(Message::new(Role::Assistant, text));
    }

    fn show_named_tools(&self, prompt: &str) {
        // A name without `_` is likely just a word, unless the user made that tool.
        let added = self.host.registry.added(Kind::Tool);
        let is_tool = |word: &&str| match word.contains('_') {
            true => self.host.tool(word).is_some(),
            false => added.iter().any(|tool| tool.name == *word),
        };
        let words = prompt.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        self.show_tools(words.filter(is_tool).map(str::to_owned));
    }

    pub(super) fn close_open_calls(&self) {
        let missing = self.conversation.locked().missing_results();
        missing.into_iter().for_each(|result| self.add(result));
    }
}
