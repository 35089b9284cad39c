//! A request in the form that is the same for every provider.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::store::{Message, Role};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChatRequest {
    #[serde(skip_serializing)]
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// For the answer. A thought gets room of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// How the reply should start. A provider may ignore it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<String>,
    /// `options` and `think` override the profile's.
    #[serde(skip_serializing)]
    pub options: Map<String, Value>,
    #[serde(skip_serializing)]
    pub think: Option<Value>,
}

/// Images and replays that are not sent, since the server refused them.
#[derive(Clone, Default)]
pub struct LeftOut(HashSet<u64>);

impl ChatRequest {
    /// Each message, with its thought if that is sent. Templates leave out those before the user's last message,
    /// but a server that asked for a thought back needs it with its calls.
    pub(super) fn with_thoughts(&self) -> impl Iterator<Item = (&Message, Option<&String>)> {
        let last_user = self.last_user();
        self.messages.iter().enumerate().map(move |(place, message)| {
            let is_sent = place > last_user || (message.replay.is_some() && !message.calls.is_empty());
            (message, message.thinking.as_ref().filter(|_| is_sent))
        })
    }

    fn last_user(&self) -> usize {
        self.messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0)
    }
}

impl LeftOut {
    pub fn add(&mut self, fingerprints: impl Iterator<Item = u64>) -> bool {
        let before = self.0.len();
        self.0.extend(fingerprints);
        self.0.len() > before
    }

    pub fn has(&self, part: &impl Hash) -> bool {
        !self.0.is_empty() && self.0.contains(&fingerprint(part))
    }
}

pub fn fingerprint(part: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(part)
}
