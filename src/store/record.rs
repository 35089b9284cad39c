//! What a conversation's log holds: its records, and messages in the form that is the same for every provider.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::{Change, Step};

/// One line of a log.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    Header(Header),
    Message(Arc<Message>),
    Model {
        provider: String,
        model: String,
    },
    /// The project's map and notes as they were at the start, so that the prompt's prefix stays the same.
    Context {
        text: String,
    },
    /// Tools that were added to those the model is shown.
    Show {
        tools: Vec<String>,
        /// Guessed tools that the model doesn't call make way for the next guesses.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        guessed: bool,
    },
    /// What the model sees from here on, in place of the earlier messages.
    Compaction {
        messages: Vec<Arc<Message>>,
    },
    Goal {
        text: String,
    },
    Plan {
        steps: Vec<Step>,
    },
    Changes {
        changes: Vec<Change>,
    },
    /// A workflow run begins. `digest` is of the workflow's file.
    Run {
        workflow: String,
        digest: String,
        job: Value,
    },
    Step {
        name: String,
        #[serde(flatten)]
        state: StepState,
    },
    RunFinished,
    /// What a back end needs to go on after the prompt of this number.
    Backend {
        provider: String,
        prompt: usize,
        state: Value,
    },
    /// Takes back the prompt of this number, counted from 1, and all that followed it.
    Rewind {
        prompt: usize,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum StepState {
    Started,
    Done {
        values: Vec<Value>,
        /// The values held secrets, which are stored as placeholders.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        masked: bool,
    },
    Failed {
        message: String,
    },
    Waiting {
        question: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub id: String,
    pub project: String,
    pub created: String,
    pub title: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    #[default]
    User,
    Assistant,
    Tool,
}

/// A message in the form that is the same for every provider and protocol.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub role: Role,
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// For a result: the call that it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Answered>,
    /// What the user typed, where they did. `content` adds the attachments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// A workflow added this to go with the prompt before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attached: bool,
    /// The whole of a result of which `content` is a part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    /// In base64.
    pub data: Arc<str>,
}

/// What a provider wants back with a reply, such as signed reasoning. Only the model that made it is sent it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    pub provider: String,
    pub model: String,
    /// A digest of what came before the reply, where the server refuses it after any change to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
    pub data: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    #[serde(default)]
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub arguments: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answered {
    pub id: String,
    pub name: String,
    pub ok: bool,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), ..Self::default() }
    }

    pub fn result(call: &ToolCall, ok: bool, content: impl Into<String>) -> Self {
        Self {
            call: Some(Answered { id: call.id.clone(), name: call.name.clone(), ok }),
            ..Self::new(Role::Tool, content)
        }
    }
}
