//! Sub-agents: a turn in a conversation of its own, within the ceiling of the module that asked for it.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::{Agent, Choices};
use crate::event::Reason;
use crate::script::{Call, Module, Risk};
use crate::store::Role;
use crate::sync::Locked;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub prompt: String,
    pub preset: Option<String>,
    pub model: Option<String>,
    pub workflow: Option<String>,
    pub max_steps: Option<u32>,
    /// Streams its replies to the user.
    #[serde(default)]
    pub show: bool,
}

/// Who a sub-agent works for.
pub struct Caller {
    pub call: Arc<Call>,
    pub show: bool,
}

impl Agent {
    /// Gives the sub-agent's answer. Its changes belong to the running turn, and its conversation isn't stored.
    pub async fn delegate(&self, call: &Arc<Call>, task: Task) -> Result<String> {
        // Its prompt holds the project's map and instructions.
        call.require(Risk::Read)?;
        ensure!(!task.prompt.trim().is_empty(), "the sub-agent needs a `prompt`");
        let own = self.choices();
        let is_running = |name: &String| call.chain().any(|call| call.module.name == *name);
        let workflow = task.workflow.or(own.workflow.clone().filter(|name| !is_running(name)));
        let choices = Choices {
            workflow: workflow.or_else(|| Some("auto".into())),
            model: task.model.or(own.model.clone()),
            preset: task.preset.or(own.preset.clone()),
            max_steps: task.max_steps.or(own.max_steps),
            provider: own.provider,
            personality: own.personality,
            protocol: own.protocol,
            ..Choices::default()
        };
        let agent = Self::new(self.host.clone(), choices);
        let _ = agent.caller.set(Caller { call: call.clone(), show: task.show });
        agent.conversation.locked().passing = true;
        agent.extensions.locked().clone_from(&self.extensions.locked());
        agent.model.locked().clone_from(&self.model.locked());
        // Neither model has seen what the other one read.
        self.host.workspace.forget_seen();
        let outcome = agent.run_turn(&task.prompt, &call.cancel).await;
        self.host.workspace.forget_seen();
        match outcome? {
            Reason::Done => Ok(agent.answer()),
            _ => bail!("the sub-agent stopped before it was done; give it a smaller task, or more `max_steps`"),
        }
    }

    /// The reply that ended the latest turn, or nothing.
    pub(super) fn answer(&self) -> String {
        let last = self.conversation.locked().window.last().cloned();
        last.filter(|message| message.role == Role::Assistant).map(|it| it.content.clone()).unwrap_or_default()
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.caller.get().is_some_and(|caller| !caller.show)
    }

    /// A sub-agent isn't shown the tool that started it, nor one whose main risk is above its ceiling.
    pub(super) fn may_offer(&self, tool: &Module) -> bool {
        self.caller.get().is_none_or(|Caller { call, .. }| {
            tool.risks.first().is_none_or(|risk| call.require(*risk).is_ok())
                && !call.chain().any(|call| call.module.source.path == tool.source.path)
        })
    }

    /// Keeps a sub-agent's calls apart from its caller's in the events.
    pub(super) fn event_id(&self, id: String) -> String {
        if self.caller.get().is_some() { format!("{}/{id}", self.conversation.locked().id) } else { id }
    }
}
