//! `space models`: what Ollama has, and getting more.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::stdio::{print, tell};
use crate::model::ollama::{ListedModel, OLLAMA};
use crate::session::Agent;
use crate::setup::console::size;
use crate::setup::{OllamaSetup, import};

#[derive(clap::Subcommand)]
pub enum ModelsCommand {
    /// Show the provider's models; * marks the one in use
    List,
    /// Download a model from Ollama's library
    Pull { name: String },
    /// Add a GGUF file, a folder of safetensors, or a Hugging Face repository (hf.co/OWNER/NAME)
    Import {
        source: String,
        /// What to call the model [default: from the source]
        #[arg(long)]
        name: Option<String>,
    },
}

pub async fn run(command: ModelsCommand, context: &Context) -> Result<u8> {
    let (agent, _) = context.agent()?;
    let name = match command {
        ModelsCommand::List => return list(&agent, context).await.map(|()| 0),
        ModelsCommand::Pull { name } => OllamaSetup::new(&agent.host)?.pull(&name).await.map(|()| name)?,
        ModelsCommand::Import { source, name } => {
            import(&OllamaSetup::new(&agent.host)?, &source, name.as_deref()).await?
        }
    };
    tell(format!("Ready. Use it with --model {name}, or for good with `space setup --model {name}`."));
    print(name).map(|()| 0)
}

async fn list(agent: &Agent, context: &Context) -> Result<()> {
    let state = agent.state();
    let listed = match state.provider.as_str() {
        OLLAMA => json!(OllamaSetup::new(&agent.host)?.ensure_server().await?),
        _ => agent.list_models(&context.cancel).await?,
    };
    if context.flags.json {
        return print(listed);
    }
    let models = listed.as_array().into_iter().flatten().map(ListedModel::deserialize);
    let models = models.collect::<Result<Vec<_>, _>>()?;
    if models.is_empty() && state.provider == OLLAMA {
        tell("Ollama has no models yet. `space setup` gets one.");
    }
    let width = models.iter().map(|model| model.name.chars().count()).max().unwrap_or(0).min(80);
    for model in models {
        let mark = if model.is_named(&state.model) { '*' } else { ' ' };
        let size = match model.bytes {
            _ if model.remote => "remote".into(),
            0 => String::new(),
            bytes => size(bytes),
        };
        print(format!("{mark} {:width$}  {size:>8}  {}", model.name, model.details).trim_end())?;
    }
    Ok(())
}
