//! `space.backend.ollama_window`: another agent reaches Ollama through `/v1`, where it can neither set nor see the window.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::lua::api::Api;
use crate::lua::{Host, Risk};
use crate::model::ollama::Ollama;

const LOAD_TIMEOUT: Duration = Duration::from_secs(600);

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("ollama_window", |_, call, model: String| {
        call.require(Risk::External)?;
        // Whatever is wrong with the server or the model, the other agent meets it too and reports it.
        Ok(call.wait(served_window(&call.host, &model))?.ok().flatten())
    })
}

/// Ollama tells the window only of a model that is loaded.
async fn served_window(host: &Arc<Host>, model: &str) -> Result<Option<u64>> {
    let ollama = Ollama::new(host)?;
    let load = json!({ "model": model, "messages": [] });
    tokio::time::timeout(LOAD_TIMEOUT, ollama.stream("/api/chat", &load, drop)).await??;
    Ok(ollama.loaded(model).await?.and_then(|loaded| loaded.window))
}
