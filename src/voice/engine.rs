//! Calls the Lua modules in `speech/`, which do the work, and hands WAV files between them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::catalog;
use crate::lua::{Host, Kind, Scope, call_module};
use crate::text::printable;

const WAV_HEADER_BYTES: u64 = 44;

/// A sound in a private folder, which goes when this is dropped.
pub struct Sound(TempDir);

impl Sound {
    fn new() -> Result<Self> {
        let mut folder = tempfile::Builder::new();
        #[cfg(unix)]
        folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        folder.prefix("space-sound-").tempdir().map(Self).context("cannot make a temporary folder")
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("sound.wav")
    }

    fn is_empty(&self) -> bool {
        !self.path().metadata().is_ok_and(|file| file.len() > WAV_HEADER_BYTES)
    }
}

async fn call(
    host: &Arc<Host>,
    function: &'static str,
    sound: &Sound,
    mut request: Value,
    cancel: &CancellationToken,
) -> Result<Value> {
    let settings = &host.config.voice;
    let name = match function {
        "synthesize" => settings.engine.as_deref().unwrap_or("piper"),
        "transcribe" => settings.transcriber.as_deref().unwrap_or("whisper"),
        _ => "audio",
    };
    request["file"] = sound.path().to_string_lossy().into();
    request["data"] = host.places.data.to_string_lossy().into();
    let (module, scope) = (host.registry.find(Kind::Speech, name)?, Scope { consented: true, ..Scope::new(cancel) });
    call_module(host, &module, Some(function), vec![request], scope).await?.into_result()
}

pub async fn synthesize(host: &Arc<Host>, text: &str, voice: &str, cancel: &CancellationToken) -> Result<Sound> {
    let (sound, mut request) = (Sound::new()?, json!({ "text": text, "voice": voice }));
    if let Some(file) = catalog::file_of(host, voice) {
        request["voice_file"] = file.to_string_lossy().into();
    }
    if let Some(program) = catalog::own_piper(host) {
        request["piper"] = program.to_string_lossy().into();
    }
    call(host, "synthesize", &sound, request, cancel).await?;
    ensure!(!sound.is_empty(), "the speech engine wrote no sound; try it with `space voices say hello`");
    Ok(sound)
}

pub async fn play(host: &Arc<Host>, sound: &Sound, cancel: &CancellationToken) -> Result<()> {
    call(host, "play", sound, json!({}), cancel).await.map(drop)
}

/// Records until `stop` fires or the recorder ends, and returns the words. Dropping the future abandons both.
pub async fn dictate(host: &Arc<Host>, stop: &CancellationToken) -> Result<String> {
    let sound = Sound::new()?;
    let recorded = call(host, "record", &sound, json!({}), stop).await;
    if !stop.is_cancelled() {
        recorded?;
        stop.cancel();
    }
    ensure!(!sound.is_empty(), "nothing was recorded; check the microphone");
    finish_wav(&sound.path())?;
    let text = call(host, "transcribe", &sound, json!({}), &CancellationToken::new()).await?;
    let words: Vec<_> = text.as_str().context("the transcriber must return a string")?.split_whitespace().collect();
    ensure!(!words.is_empty(), "no words were heard; check the microphone");
    Ok(printable(&words.join(" ")).into_owned())
}

/// A recorder that is stopped may leave the header's two lengths at zero, or at their maximum.
fn finish_wav(path: &Path) -> Result<()> {
    let mut wav = std::fs::read(path)?;
    let total = u32::try_from(wav.len())?;
    let Some(data) = memchr::memmem::find(&wav, b"data").filter(|at| wav.starts_with(b"RIFF") && at + 8 <= wav.len())
    else {
        return Ok(());
    };
    let (samples, length) = (total - data as u32 - 8, data + 4..data + 8);
    if !(1..=samples).contains(&u32::from_le_bytes(wav[length.clone()].try_into()?)) {
        wav[length].copy_from_slice(&samples.to_le_bytes());
        wav[4..8].copy_from_slice(&(total - 8).to_le_bytes());
        std::fs::write(path, wav)?;
    }
    Ok(())
}
