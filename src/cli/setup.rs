//! `space setup`: the first run's steps, on demand.

use std::num::NonZeroU16;

use anyhow::{Result, ensure};

use super::context::Context;
use super::stdio::tell;
use crate::model::ollama::OLLAMA;
use crate::setup::{OllamaSetup, ensure_model, remember};

#[derive(clap::Args)]
pub struct SetupOptions {
    /// Get Ollama running, but no model
    #[arg(long)]
    server_only: bool,
    /// Run Ollama on another port than 11434
    #[arg(long)]
    port: Option<NonZeroU16>,
}

pub async fn run(SetupOptions { server_only, port }: SetupOptions, context: &Context) -> Result<u8> {
    let (host, _) = context.host()?;
    let provider = context.flags.provider.as_ref().or(host.config.provider.as_ref());
    ensure!(
        server_only || provider.is_none_or(|name| name == OLLAMA),
        "only Ollama needs setting up, and your provider is another. Check it with `space doctor`, or pass --server-only"
    );
    let mut setup = OllamaSetup::new(&host)?;
    if let Some(port) = port {
        setup.use_port(port.get())?;
    }
    let installed = setup.ensure_server().await?;
    let mut ready = format!("Ollama {} is ready at {}", setup.ollama.version().await?, setup.ollama.address());
    if !server_only {
        let named = context.flags.model.as_deref();
        let model = ensure_model(&setup, named.or(host.config.model.as_deref()), &installed).await?;
        if named.is_some() {
            remember(&host, &model);
        }
        ready += &format!(", with {model}");
    }
    tell(format!("{ready}."));
    if let Some(port) = port {
        tell(format!("To use it, set OLLAMA_HOST=127.0.0.1:{port}."));
    }
    Ok(0)
}
