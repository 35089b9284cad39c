//! A back end is a provider with `turn` in place of `chat`: another agent does the whole turn.
//!
//! What it reports goes into the same events and log, and all that it started ends with the turn.

mod api;
mod bridge;
mod ollama;
mod transcript;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Agent, dispatch, scope};
use crate::event::Reason;
use crate::lua::{Endpoint, Module, Scope, call_module};
use crate::model::Model;
use crate::store::{Image, Message, create_private_dir, hex_digest};
use crate::sync::Locked;
use api::Resources;
use bridge::BridgedCall;
use transcript::Transcript;

/// A call over the bridge can overtake the words that came before it, so it waits for this much quiet.
const SETTLE: Duration = Duration::from_millis(100);

pub async fn run(
    agent: &Arc<Agent>,
    module: &Arc<Module>,
    model: &Model,
    message: Message,
    cancel: &CancellationToken,
) -> Result<Reason> {
    let (earlier, number) = {
        let conversation = agent.conversation.locked();
        (conversation.window.clone(), conversation.prompts().count() + 1)
    };
    agent.add(message.clone());
    let name = &model.provider;
    ensure!(!agent.host.config.offline, "space can't tell where {name} connects, and config.toml has `offline = true`");
    ensure!(message.images.is_empty() || model.facts.images, "{name} can't take images; leave them out");

    if model.remote {
        agent.host.events.notice_once(format!("{name} takes this conversation to its own model, which may be remote."));
    }

    let (emit, mut pieces) = mpsc::channel(256);
    let (bridged_calls, mut calls) = mpsc::channel(16);
    let resources = Arc::new(Resources::new(agent, bridged_calls, cancel)?);
    let mut job = backend_job(agent, model, &message, resources.folder.path())?;
    // The back end's thread is of no use once another provider has had a turn.
    match agent.conversation.locked().backend.clone() {
        Some((provider, prompt, state)) if provider == *name && prompt + 1 == number => job["state"] = state,
        _ => job["earlier"] = json!(earlier),
    }
    let mut turn_scope = Scope { emit: Some(emit), ..agent.steering.hold(scope(agent, &resources.ended)) };
    turn_scope.extensions.extend([api::extension(&resources), ("backend", Arc::new(ollama::install))]);
    if module.declared["serves"] == true {
        (job["server"], turn_scope.endpoint) = own_server().map(|(server, endpoint)| (server, Some(endpoint)))?;
    }

    let mut transcript = Transcript::new(agent, model, number);
    let mut turn = std::pin::pin!(call_module(&agent.host, module, Some("turn"), vec![job], turn_scope));
    let follow = async {
        loop {
            tokio::select! {
                biased;
                Some(piece) = pieces.recv() => transcript.take(piece)?,
                returned = &mut turn => {
                    while let Ok(piece) = pieces.try_recv() {
                        transcript.take(piece)?;
                    }
                    return returned;
                }
                Some(BridgedCall { name, arguments, cancel, reply }) = calls.recv() => {
                    while let Ok(Some(piece)) = tokio::time::timeout(SETTLE, pieces.recv()).await {
                        transcript.take(piece)?;
                    }
                    transcript.end_reply();
                    let _ = reply.send(dispatch::call_as_model(agent, name, arguments, scope(agent, &cancel)).await);
                }
            }
        }
    };
    let outcome = follow.await;
    transcript.finish();
    tokio::task::spawn_blocking(move || resources.release()).await?;
    let returned = outcome?;
    if let (true, Some(message)) = (returned.reason["kind"] == "unfinished", returned.reason["message"].as_str()) {
        agent.host.events.notice(message);
        return Ok(Reason::Unfinished);
    }
    returned.into_result()?;
    check_answer(agent)?;
    Ok(Reason::Done)
}

fn backend_job(agent: &Agent, model: &Model, message: &Message, temporary: &Path) -> Result<Value> {
    let save = |name: String, bytes: &[u8]| {
        let path = temporary.join(name);
        std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display())).map(|()| path)
    };
    let mut images = Vec::new();
    for (index, Image { media_type, data }) in message.images.iter().enumerate() {
        let name = format!("image-{index}.{}", media_type.trim_start_matches("image/"));
        let path = save(name, &BASE64_STANDARD.decode(&**data)?)?;
        images.push(json!({ "path": path.to_string_lossy(), "media_type": media_type, "data": data }));
    }
    let folder = agent.host.places.data.join("backends").join(&model.provider);
    create_private_dir(&folder)?;
    let mut job = json!({
        "prompt": message.content,
        "model": model.name,
        "window": model.window,
        "images": images,
        "instructions": agent.prompts.instructions(agent.result_room()),
        "planning": agent.host.gate.planning(),
        "root": agent.host.places.root.to_string_lossy(),
        "folder": folder.to_string_lossy(),
    });
    if let Ok(ollama) = crate::model::ollama::Ollama::new(&agent.host) {
        job["ollama"] = ollama.address().into();
    }
    if let Some(schema) = agent.output_schema.locked().clone() {
        job["schema"] = schema.json.clone();
        job["schema_file"] = save("schema.json".into(), schema.json.to_string().as_bytes())?.to_string_lossy().into();
    }
    Ok(job)
}

fn check_answer(agent: &Agent) -> Result<()> {
    let Some(schema) = agent.output_schema.locked().clone() else { return Ok(()) };
    let Ok(answer) = serde_json::from_str(&agent.answer()) else {
        bail!("the answer is not JSON, as the schema demands; ask again with --continue");
    };
    schema.check(&answer).context("the answer doesn't fit the schema")
}

/// A free port and a fresh password for a server that the back end starts, and the way there for `space.http`.
fn own_server() -> Result<(Value, Endpoint)> {
    let port = std::net::TcpListener::bind("127.0.0.1:0").context("cannot find a free port")?.local_addr()?.port();
    let mut random = [0; 32];
    getrandom::fill(&mut random).ok().context("the system gives no random numbers")?;
    let password = hex_digest(&random);
    let header = format!("Basic {}", BASE64_STANDARD.encode(format!("space:{password}")));
    let key = Some((reqwest::header::AUTHORIZATION, header.try_into()?));
    let endpoint = Endpoint { address: format!("http://127.0.0.1:{port}").parse()?, key };
    Ok((json!({ "port": port, "user": "space", "password": password }), endpoint))
}
