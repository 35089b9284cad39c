//! `space voices`: the voices, without a model.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::context::Context;
use super::flags::WrongUsage;
use super::report::Report;
use super::stdio::{print, tell};
use crate::event::Reason;
use crate::lua::Host;
use crate::voice::{catalog, engine};

#[derive(clap::Subcommand)]
pub enum VoicesCommand {
    /// Show the installed voices and some to install; * marks the one in use
    List,
    /// Get a Piper voice by name or from an .onnx file, or with `whisper` the model for dictation
    Install { name: String },
    /// Speak a text
    Say {
        text: String,
        /// Write a WAV file instead of playing it
        #[arg(long, value_name = "FILE.wav")]
        output: Option<PathBuf>,
    },
}

pub async fn run(command: VoicesCommand, context: &Context) -> Result<u8> {
    let (host, mut events) = context.host()?;
    match command {
        VoicesCommand::List => list(&host, context.flags.json)?,
        VoicesCommand::Install { name } if name == "whisper" => {
            catalog::install_whisper_model(&host).await?;
            tell("The model for dictation is installed. It needs whisper.cpp's `whisper-cli` on PATH.");
        }
        VoicesCommand::Install { name } => {
            let name = catalog::install_voice(&host, &name).await?;
            catalog::offer_piper(&host, &name).await?;
            tell(format!("{name} is installed. Turn it on in space with `/voice {name}`."));
        }
        VoicesCommand::Say { text, output } => {
            ensure!(!text.trim().is_empty(), WrongUsage("there is nothing to say; give some text".into()));
            context.catch_signals()?;
            let say = async {
                let sound = engine::synthesize(&host, &text, &catalog::chosen(&host), &context.cancel).await?;
                let Some(path) = output else { return engine::play(&host, &sound, &context.cancel).await };
                let written =
                    std::fs::read(sound.path()).and_then(|wav| std::fs::write(host.places.cwd.join(&path), wav));
                written.with_context(|| format!("cannot write {}", path.display()))
            };
            let outcome = Report::new(false, &context.cancel).during(&mut events, say).await;
            if context.cancel.is_cancelled() {
                return Ok(Reason::Interrupted.exit_status());
            }
            outcome?;
        }
    }
    Ok(0)
}

fn list(host: &Host, as_json: bool) -> Result<()> {
    let (installed, chosen) = (catalog::installed(host), catalog::chosen(host));
    let others = installed.iter().filter(|name| catalog::CURATED.iter().all(|(curated, _)| curated != name));
    let voices = catalog::CURATED.into_iter().chain(others.map(|name| (name.as_str(), "")));
    let mut voices = voices.map(|(name, about)| (name, about, installed.iter().any(|one| one == name)));
    if as_json {
        let entry = |(name, about, installed)| json!({ "name": name, "description": about, "installed": installed });
        return print(Value::from_iter(voices.map(entry)));
    }
    voices.try_for_each(|(name, about, installed)| {
        let (mark, state) = (if name == chosen { '*' } else { ' ' }, if installed { "installed" } else { "" });
        print(format!("{mark} {name:24}{state:11}{about}").trim_end())
    })
}
