//! What a provider reports about a model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a provider's `describe` returns.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default)]
pub struct Facts {
    pub family: String,
    pub parameters: Option<f64>,
    /// The longest window that the model can have.
    pub context: Option<u64>,
    /// The window that suits the model on its server.
    pub window: Option<u64>,
    pub tools: bool,
    /// The model takes a setting for thinking.
    pub thinking: bool,
    /// For a model that must think: the least that it takes, which is `true` or a level.
    pub least_thinking: Option<Value>,
    pub images: bool,
    /// The server can hold a reply to any schema, which the constrained protocol needs.
    pub grammar: bool,
    /// A reply can be started for the model.
    pub opening: bool,
    /// A schema binds only the answer, and tools can still be called.
    pub schema_with_tools: bool,
    /// The server refuses a replay once anything before it has changed.
    pub binds_replay: bool,
    pub remote: bool,
    /// These facts are guesses, and the server is asked again after a reply.
    pub provisional: bool,
    /// The provider's own, which it gets back with each request.
    #[serde(skip_serializing)]
    pub notes: Map<String, Value>,
}

impl Default for Facts {
    fn default() -> Self {
        Self {
            family: String::new(),
            parameters: None,
            context: None,
            window: None,
            tools: true,
            thinking: false,
            least_thinking: None,
            images: false,
            grammar: true,
            opening: false,
            schema_with_tools: false,
            binds_replay: false,
            remote: false,
            provisional: false,
            notes: Map::new(),
        }
    }
}
