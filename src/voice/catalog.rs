//! Piper and its voices on this machine: which there are, and getting more.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

use crate::lua::Host;
use crate::setup::console::{Consent, run, tell};
use crate::setup::download::require_network;
use crate::setup::hub;
use crate::store::{create_private_dir, read_text};

pub const DEFAULT_VOICE: &str = "en_GB-alan-medium";
pub const CURATED: [(&str, &str); 6] = [
    (DEFAULT_VOICE, "British English, male"),
    ("en_GB-cori-high", "British English, female; slower to compute"),
    ("en_US-john-medium", "American English, male"),
    ("en_US-ljspeech-medium", "American English, female"),
    ("de_DE-thorsten-medium", "German, male"),
    ("fr_FR-siwis-medium", "French, female"),
];
/// Where `lua/speech/whisper.lua` looks by default.
const WHISPER_MODEL: &str = "ggml-base.bin";
/// The extra of `piper-tts` that a voice needs, by the `phoneme_type` in its settings.
const EXTRAS: [(&str, &str); 3] = [("pinyin", "zh"), ("japanese", "ja"), ("thai", "th")];
const HELP_TIMEOUT: Duration = Duration::from_secs(30);

fn folder(host: &Host) -> PathBuf {
    host.places.data.join("voices")
}

/// A voice's model, if that and its settings are both there. `name` may be a path too.
pub fn file_of(host: &Host, name: &str) -> Option<PathBuf> {
    let path = match name.strip_prefix("~/") {
        Some(path) => host.places.home.join(path),
        None if name.ends_with(".onnx") => host.places.cwd.join(name),
        None => folder(host).join(format!("{name}.onnx")),
    };
    (path.is_file() && path.with_added_extension("json").is_file()).then_some(path)
}

pub fn installed(host: &Host) -> Vec<String> {
    let files = fs::read_dir(folder(host)).into_iter().flatten().flatten();
    let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".onnx")?.to_owned()));
    let mut names: Vec<_> = names.filter(|name| file_of(host, name).is_some()).collect();
    names.sort();
    names
}

/// The configured voice, else the default, else any that is installed.
pub fn chosen(host: &Host) -> String {
    let other = || installed(host).into_iter().next().filter(|_| file_of(host, DEFAULT_VOICE).is_none());
    host.config.voice.name.clone().or_else(other).unwrap_or_else(|| DEFAULT_VOICE.into())
}

/// Takes a name from Piper's collection, or the path of an `.onnx` file. Returns the voice's name.
pub async fn install_voice(host: &Host, name: &str) -> Result<String> {
    if name.ends_with(".onnx") {
        let source = file_of(host, name).with_context(|| format!("a voice is two files, {name} and {name}.json"))?;
        return copy_voice(&source, &folder(host));
    }
    if file_of(host, name).is_none() {
        let place = place_of(name).with_context(|| {
            format!("{name:?} is no name like {DEFAULT_VOICE}, and no .onnx file; see `space voices list`")
        })?;
        download(host, "rhasspy/piper-voices", &place, &[format!("{name}.onnx.json"), format!("{name}.onnx")]).await?;
    }
    Ok(name.to_owned())
}

pub async fn install_whisper_model(host: &Host) -> Result<()> {
    download(host, "ggerganov/whisper.cpp", "", &[WHISPER_MODEL.into()]).await
}

/// `en_GB-alan-medium` lies in `en/en_GB/alan/medium`.
fn place_of(name: &str) -> Option<String> {
    let [locale, speaker, quality] = name.split('-').collect::<Vec<_>>()[..] else { return None };
    let parts = [locale.split_once('_')?.0, locale, speaker, quality];
    parts.iter().all(|part| hub::is_plain_name(part)).then(|| parts.join("/"))
}

async fn download(host: &Host, repository: &str, place: &str, names: &[String]) -> Result<()> {
    require_network(host)?;
    let files = hub::list(&host.env, &host.net, repository, place).await?;
    for name in names {
        let file = files.iter().find(|file| file.name == *name);
        let file = file.with_context(|| format!("{repository} has no {name}; see `space voices list`"))?;
        file.remote.save(&host.net, &folder(host).join(name)).await?;
    }
    Ok(())
}

fn copy_voice(source: &Path, folder: &Path) -> Result<String> {
    let name = source.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let target = folder.join(format!("{name}.onnx"));
    ensure!(!target.exists(), "a voice named {name} is installed already, as {}", target.display());
    create_private_dir(folder)?;
    // The settings come last, since they make the voice count as installed.
    fs::copy(source, &target)
        .and_then(|_| fs::copy(source.with_added_extension("json"), target.with_added_extension("json")))
        .inspect_err(|_| drop(fs::remove_file(&target)))
        .with_context(|| format!("cannot copy {} to {}", source.display(), folder.display()))?;
    Ok(name)
}

pub fn has_other_engine(host: &Host) -> bool {
    host.config.voice.engine.as_ref().is_some_and(|engine| engine != "piper")
        || host.config.modules.get("piper").is_some_and(|settings| settings.contains_key("command"))
}

pub fn can_speak(host: &Host, voice: &str) -> bool {
    has_other_engine(host) || (has_piper(host) && file_of(host, voice).is_some())
}

pub fn own_piper(host: &Host) -> Option<PathBuf> {
    Some(host.places.data.join("piper/bin/piper")).filter(|program| program.exists())
}

fn has_piper(host: &Host) -> bool {
    own_piper(host).is_some() || host.env.which("piper").is_some()
}

/// Debian's `piper` sets up gaming mice.
async fn is_piper_on_path(host: &Host) -> bool {
    let Some(program) = host.env.which("piper") else { return false };
    let help = Command::new(program).arg("--help").stdin(Stdio::null()).kill_on_drop(true).output();
    let Ok(Ok(help)) = tokio::time::timeout(HELP_TIMEOUT, help).await else { return false };
    String::from_utf8_lossy(&[help.stdout, help.stderr].concat()).contains("--model")
}

fn extra_for(host: &Host, voice: &str) -> Option<&'static str> {
    let settings = read_text(&file_of(host, voice)?.with_added_extension("json")).ok()?;
    let settings: serde_json::Value = serde_json::from_str(&settings).ok()?;
    EXTRAS.into_iter().find(|(kind, _)| settings["phoneme_type"] == *kind).map(|(_, extra)| extra)
}

/// Piper is under the GPL, so it gets a Python environment of its own and only ever runs as a program.
pub async fn offer_piper(host: &Host, voice: &str) -> Result<()> {
    let folder = host.places.data.join("piper");
    let (is_installed, extra) = (own_piper(host).is_some(), extra_for(host, voice));
    if has_other_engine(host) || (extra.is_none() && (is_installed || is_piper_on_path(host).await)) {
        return Ok(());
    }
    let package = extra.map_or_else(|| "piper-tts".into(), |extra| format!("piper-tts[{extra}]"));
    let question = format!("Speaking needs Piper ({package} from PyPI, GPL-3.0). Install it in {}?", folder.display());
    if !Consent::new(host.gate.grants()).confirm(&question).await {
        tell(format!("Speaking needs Piper too. Run this again with --yes, or put {package}'s `piper` on PATH."));
        return Ok(());
    }
    require_network(host)?;
    if is_installed {
        return install_package(&folder, &package).await;
    }
    // Piper's runtime comes out months after each Python, so an older one may work where the newest doesn't.
    let names = ["python3".to_owned()].into_iter().chain((9..=20).rev().map(|minor| format!("python3.{minor}")));
    let mut first_error = None;
    for python in names.filter_map(|name| host.env.which(&name)) {
        match install_piper(&python, &folder, &package).await {
            Ok(()) => return Ok(()),
            Err(error) => drop(first_error.get_or_insert(error)),
        }
    }
    let cause = first_error.map_or_else(|| "there is no Python 3".to_owned(), |error| format!("{error:#}"));
    bail!("{cause}\nPiper needs a Python with the venv module, and one for which onnxruntime is published.")
}

async fn install_piper(python: &Path, folder: &Path, package: &str) -> Result<()> {
    // -I keeps Python from importing the current folder's files.
    let what = format!("Making an environment with {}", python.display());
    run(&what, Command::new(python).args(["-I", "-m", "venv", "--clear"]).arg(folder)).await?;
    install_package(folder, package).await
}

async fn install_package(folder: &Path, package: &str) -> Result<()> {
    run("Installing Piper", Command::new(folder.join("bin/pip")).args(["install", "--quiet", package])).await
}
