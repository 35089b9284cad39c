//! A request as its provider gets it: without what this model can't take or its server refused.

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::described::Model;
use super::request::{ChatRequest, LeftOut, fingerprint};
use super::thinking::Thinking;
use crate::lua::Host;
use crate::store::{Message, Role};

pub struct Written {
    pub body: Value,
    /// A digest of all that the reply follows, where the server binds a replay to that.
    pub prefix: Option<String>,
}

pub fn write(
    host: &Host,
    model: &Model,
    request: &ChatRequest,
    thinking: &Thinking,
    left_out: &LeftOut,
) -> Result<Written> {
    let mut body = serde_json::to_value(request)?;
    let mut digest = model.facts.binds_replay.then(Sha256::new);
    if let Some(digest) = &mut digest {
        digest.update(json!([request.tools, request.schema]).to_string().as_bytes());
    }
    let mut messages = Vec::new();
    let mut masker = host.secrets.masker();
    for (message, thought) in request.with_thoughts() {
        let mut written = serde_json::to_value(for_model(host, model, message, left_out))?;
        // A prompt module or a workflow's own question may quote a file that never passed through the log.
        if message.role != Role::Assistant {
            written["content"] = masker.mask(written["content"].as_str().unwrap_or_default()).into();
        }
        if let Some(replay) = model.own_replay(message).filter(|replay| !left_out.has(&replay.data))
            && (replay.prefix.is_none() || replay.prefix == digest.clone().map(short))
        {
            written["replay"] = replay.data.clone();
        }
        if let Some(digest) = &mut digest {
            digest.update(written.to_string().as_bytes());
        }
        if let Some(thought) = thought {
            written["thinking"] = thought.as_str().into();
        }
        messages.push(written);
    }
    let mut options = model.profile.options.clone();
    options.extend(request.options.clone());
    body["messages"] = messages.into();
    body["model"] = model.name.as_str().into();
    body["window"] = model.window.into();
    body["options"] = options.into();
    body["notes"] = model.facts.notes.clone().into();
    body["watched"] = host.gate.grants().interactive.into();
    thinking.write(&mut body);
    Ok(Written { body, prefix: digest.map(short) })
}

/// A message without what is for space, and without the images that this model can't be sent.
fn for_model(host: &Host, model: &Model, message: &Message, left_out: &LeftOut) -> Message {
    let mut sent =
        Message { prompt: None, whole: None, attached: false, thinking: None, replay: None, ..message.clone() };
    sent.images.retain(|image| model.facts.images && !left_out.has(&image.data));
    if sent.images.len() < message.images.len() {
        sent.content.push_str("\n[An image is left out here.]");
        if !model.facts.images {
            let notice = format!("{} can't see images, so the earlier ones are left out.", model.name);
            host.events.notice_once(notice);
        }
    }
    sent
}

/// After a refusal, adds the next suspect and names it. No two servers word these refusals alike, so it goes by trial.
/// An image that the user has just sent stays, since an answer without it would mislead.
pub fn leave_out_more(left_out: &mut LeftOut, model: &Model, request: &ChatRequest) -> Option<&'static str> {
    let messages = &request.messages;
    let earlier = &messages[..messages.len().saturating_sub(1)];
    let images = |message: &Message| Vec::from_iter(message.images.iter().map(|image| fingerprint(&image.data)));
    let unanswered = messages.windows(2).filter(|pair| pair[1].role == Role::User).map(|pair| &pair[0]);
    let replays = messages.iter().filter_map(|message| model.own_replay(message));
    if model.facts.images && left_out.add(unanswered.flat_map(images)) {
        Some("an image that got no answer")
    } else if left_out.add(replays.map(|replay| fingerprint(&replay.data))) {
        Some("the model's earlier reasoning")
    } else if model.facts.images && left_out.add(earlier.iter().flat_map(images)) {
        Some("the earlier images")
    } else {
        None
    }
}

fn short(digest: Sha256) -> String {
    digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
