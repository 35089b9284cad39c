//! Work that a first request needs, done while something else is waited for.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::Request;
use crate::agent::Agent;
use crate::script::{Kind, Scope};
use crate::store::{Message, Role};

impl Agent {
    /// Has the registry load the built-in modules that a request is written from.
    pub(super) async fn load_modules_ahead(&self) {
        let (registry, preset) = (self.host.registry.clone(), self.choices().preset);
        let load = move || {
            let prompts = ["system", "project", "plan"].map(|name| (Kind::Prompt, name));
            let preset = registry.get(Kind::Preset, preset.as_deref().unwrap_or("default"));
            let tools = preset.iter().flat_map(|preset| preset.list("tools")).map(|name| (Kind::Tool, name));
            for (kind, name) in [(Kind::Profile, "default")].into_iter().chain(prompts).chain(tools) {
                registry.get(kind, name);
            }
        };
        let _ = tokio::task::spawn_blocking(load).await;
    }

    /// Loads the model and fills the server's prompt cache, so that the first answer doesn't wait for that.
    pub async fn warm_up(self: &Arc<Self>, cancel: &CancellationToken) -> Result<()> {
        self.host.refresh().await;
        let model = self.model(cancel).await?;
        if model.remote || self.provider_module(&model.provider)?.declared["warm_up"] != true {
            return Ok(());
        }
        let mut request = Request::default();
        match self.workflow(&model).as_str() {
            "agent" => {
                request = self.request(&self.preamble(&model, cancel).await?);
                // Some templates write the tools only where a user's message follows.
                request.messages.push(Message::new(Role::User, "."));
            }
            name => {
                request.messages = self.first_question(name, cancel).await?;
                // As in `space.model.ask`: some templates write this choice into the prompt.
                request.think = Some(false);
            }
        }
        if model.meter.tokens(&request) > model.prompt_room() {
            request = Request::default();
        }
        let request = Request { max_tokens: Some(1), schema: None, ..request };
        self.chat_once(&model, &request, cancel, &mut |_| ControlFlow::Continue(())).await.map(drop)
    }

    /// How a workflow says that its first question starts.
    async fn first_question(&self, name: &str, cancel: &CancellationToken) -> Result<Vec<Message>> {
        let workflow = self.host.registry.find(Kind::Workflow, name)?;
        let messages = if workflow.has_function("warm_up") {
            let job = self.job("", &[], cancel).await?;
            self.host.call(&workflow, Some("warm_up"), vec![job], Scope::new(cancel)).await?.into_result()?
        } else {
            workflow.declared["warm_up"].clone()
        };
        Ok(serde_json::from_value(messages).unwrap_or_default())
    }
}
