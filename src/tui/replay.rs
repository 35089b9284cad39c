//! Shows the end of a resumed conversation.

use std::sync::Arc;

use super::render::count;
use super::transcript::TranscriptView;
use crate::store::{Message, Role};

const SHOWN_PROMPTS: usize = 10;

pub fn show(messages: &[Arc<Message>], transcript: &mut TranscriptView) {
    let prompts: Vec<_> = (0..messages.len()).filter(|index| messages[*index].prompt.is_some()).collect();
    let hidden = prompts.len().saturating_sub(SHOWN_PROMPTS);
    if hidden > 0 {
        transcript
            .notice(&format!("Not shown: {}. `space sessions show` prints all.", count(hidden, "earlier prompt")));
    }
    for message in &messages[prompts.get(hidden).copied().unwrap_or(0)..] {
        match (&message.prompt, message.role) {
            (Some(prompt), _) => transcript.prompt(prompt),
            (None, Role::Assistant) => transcript.markdown(&message.content),
            _ => {}
        }
        message.calls.iter().for_each(|call| transcript.past_call(&call.name, &call.arguments));
    }
}
