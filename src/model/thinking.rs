//! How much a model thinks in one request, whether it can't, may or must, and what follows a thought that runs too long.

use serde_json::Value;

use super::described::Model;
use super::request::ChatRequest;
use crate::sync::Locked;

/// For the thought before an answer of limited length, and the most of a closed thought that is handed back.
const SHORT_THOUGHT_TOKENS: u64 = 2048;
/// What to ask of a model whose server refuses to turn thinking off.
const LOWEST_LEVEL: &str = "low";

/// Each try after a thought that ran too long goes one step down this list.
#[derive(Clone)]
pub enum Brevity {
    AsAsked,
    Off,
    /// The start of the thought, which the model is to answer from.
    Closed(String),
}

pub struct Thinking {
    pub brevity: Brevity,
    /// The thought is closed past this many bytes.
    pub room_bytes: usize,
    /// The text may be a thought that only `</think>` marks, so it can't be shown until that is known.
    pub is_untagged: bool,
    /// What the provider is told.
    setting: Option<Value>,
    is_off: bool,
    is_expected: bool,
    /// The window's tokens that neither the request nor the answer needs.
    spare: u64,
    /// How many of the spare tokens the thought may take.
    room: u64,
}

impl Thinking {
    pub fn new(model: &Model, request: &ChatRequest, brevity: Brevity) -> Self {
        let (facts, learned) = (&model.facts, model.learned.locked());
        let asked = request.think.as_ref().unwrap_or(&model.profile.think);
        let is_off = asked == false || !matches!(brevity, Brevity::AsAsked);
        let least = if learned.refused_off { Some(LOWEST_LEVEL.into()) } else { facts.least_thinking.clone() };
        let setting = if is_off { least.clone().unwrap_or(false.into()) } else { asked.clone() };
        let free = model.window.saturating_sub(model.meter.tokens(request));
        let spare = free.saturating_sub(request.max_tokens.unwrap_or(free / 4));
        let limits = [request.max_tokens.map(|_| SHORT_THOUGHT_TOKENS), model.profile.think_tokens];
        let room = limits.into_iter().flatten().fold(spare, u64::min);
        let may_be_untagged = least == Some(true.into()) || learned.untagged[usize::from(is_off)];
        Self {
            is_untagged: may_be_untagged && request.schema.is_none() && !matches!(brevity, Brevity::Closed(_)),
            setting: Some(setting).filter(|setting| facts.thinking && !setting.is_null()),
            is_expected: least.is_some() || learned.thinks_unasked || (facts.thinking && !is_off),
            room_bytes: model.meter.bytes_in(room),
            brevity,
            is_off,
            spare,
            room,
        }
    }

    /// For a request that only fills the server's cache.
    pub fn without_room(self) -> Self {
        Self { room: 0, ..self }
    }

    pub fn write(&self, body: &mut Value) {
        if let Some(setting) = &self.setting {
            body["think"] = setting.clone();
        }
        let mut room = self.room;
        if let Brevity::Closed(thought) = &self.brevity {
            body["thought"] = thought.as_str().into();
            room = room.min(self.spare / 2);
        }
        if let Some(tokens) = body["max_tokens"].as_u64().filter(|_| self.is_expected) {
            body["max_tokens"] = tokens.saturating_add(room).into();
        }
    }

    /// Learns from a refusal of the setting. False if a higher one wouldn't help.
    pub fn step_up(&self, model: &Model) -> bool {
        self.is_off && self.setting.is_some() && !std::mem::replace(&mut model.learned.locked().refused_off, true)
    }

    /// Learns from a reply that held a thought.
    pub fn saw_thought(&self, model: &Model, was_untagged: bool) {
        let mut learned = model.learned.locked();
        learned.thinks_unasked |= !self.is_expected;
        learned.untagged[usize::from(self.is_off)] |= was_untagged;
    }

    /// How to ask again after a reply that held a thought and was cut, if that would help.
    pub fn after_cut(&self, model: &Model, request: &ChatRequest, thought: &str, has_answer: bool) -> Option<Brevity> {
        let can_stop = model.facts.thinking && model.facts.least_thinking.is_none() && !self.is_off;
        match self.brevity {
            // The thought took the answer's tokens. From now on it gets its own.
            _ if !self.is_expected && request.max_tokens.is_some() => Some(self.brevity.clone()),
            _ if has_answer => None,
            Brevity::Closed(_) => None,
            _ if can_stop => Some(Brevity::Off),
            _ => {
                let bytes = model.meter.bytes_in(SHORT_THOUGHT_TOKENS.min(self.spare / 2));
                Some(Brevity::Closed(thought[..thought.floor_char_boundary(bytes)].into()))
            }
        }
    }
}
