//! Imports a model into Ollama over HTTP, and corrects what Ollama's own import gets wrong.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use serde_json::{Map, Value, json};
use tokio_util::io::ReaderStream;

use super::console::{progress, tell};
use super::download::sha256_of;
use super::gguf;
use super::server::{OllamaSetup, Version};
use super::source::ModelSource;
use crate::model::FailureKind;
use crate::model::ollama::{Inspection, Ollama};
use crate::store::{create_private_dir, read_text};

/// Starts the name of a model that isn't whole yet.
pub const DRAFT: &str = "space-import:";
/// Smaller weights keep eight bits, since four would cost much and save little.
const FOUR_BIT_FROM_BYTES: u64 = 2_000_000_000;
/// The first Ollama whose `create` no longer converts safetensors.
const GGUF_ONLY: Version = [0, 34, 1];

/// Returns the model's name.
pub async fn import(setup: &OllamaSetup<'_>, source: &str, name: Option<&str>) -> Result<String> {
    let source = ModelSource::parse(source, &setup.host.places.cwd)?;
    let installed = setup.ensure_server().await?;
    let name = name.map_or_else(|| source.model_name(), str::to_owned);
    ensure!(!setup.ollama.is_cloud(&name).await?, "Ollama would take {name} for a cloud model; choose another --name");
    let is_taken = installed.iter().any(|model| model.is_named(&name));
    ensure!(!is_taken, "Ollama has a model named {name} already; choose another --name");
    // Asking about a name is the quickest way to learn that Ollama won't accept it.
    if let Err(error) = setup.ollama.inspect(&name).await
        && FailureKind::of(&error) != FailureKind::MissingModel
    {
        ensure!(!error.to_string().contains("invalid"), "Ollama refuses the name {name}; choose another --name");
    }

    let converts = setup.require_version().await?.is_none_or(|version| version < GGUF_ONLY);
    let files = source.files(setup.host, converts).await?;
    let scratch = source.scratch(setup.host);
    // The model gets its real name only when it is whole, so an interrupted import leaves no bad one.
    let draft = format!("{DRAFT}{}", &crate::store::hex_digest(name.as_bytes())[..12]);
    let result = create(setup, &name, &draft, &files, &scratch).await;
    let _ = setup.ollama.delete(&draft).await;
    result.with_context(|| format!("cannot import {name}"))?;
    let _ = fs::remove_dir_all(scratch);
    Ok(name)
}

async fn create(setup: &OllamaSetup<'_>, name: &str, draft: &str, files: &[PathBuf], scratch: &Path) -> Result<()> {
    let companion = |name: &str| files.iter().find(|path| path.ends_with(name));
    let (chat_template, mut request) = match files {
        [file] => (gguf::chat_template(file)?, json!({ "files": upload_gguf(&setup.ollama, file).await? })),
        _ => {
            let bytes: u64 = files.iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum();
            let quantize = if bytes < FOUR_BIT_FROM_BYTES { "q8_0" } else { "q4_K_M" };
            let mut digests = Map::new();
            for path in files {
                let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                digests.insert(file, upload(&setup.ollama, path).await?.into());
            }
            let template = match companion("chat_template.jinja") {
                Some(path) => read_text(path)?,
                None => read_json(companion("tokenizer_config.json"))["chat_template"].to_string(),
            };
            (template, json!({ "files": digests, "quantize": quantize }))
        }
    };
    request["model"] = draft.into();
    setup.follow("/api/create", &request, "Converting the model").await?;

    let inspection = setup.ollama.inspect(draft).await?;
    let mut request = json!({ "from": draft });
    if inspection.lacks_pre_tokenizer {
        match fix_pre_tokenizer(&inspection, &read_json(companion("tokenizer.json")), scratch) {
            Ok(fixed) => request = json!({ "files": upload_gguf(&setup.ollama, &fixed).await? }),
            Err(error) => tell(format!(
                "Warning: {name} lacks its pre-tokenizer, so it will answer worse, and that cannot be repaired: \
                     {error:#}. A GGUF version of the model from another source avoids this."
            )),
        }
    }
    if !inspection.takes_tools && chat_template.contains("<|im_start|>") {
        request["template"] = chatml_template(&chat_template).into();
        request["parameters"] = json!({ "stop": ["<|im_end|>", "<|im_start|>"] });
    } else if !inspection.takes_tools && !inspection.has_template {
        tell(format!("Warning: Ollama knows no chat template for {name}, so it may not follow instructions."));
    }
    request["model"] = name.into();
    setup.follow("/api/create", &request, &format!("Saving it as {name}")).await
}

async fn upload_gguf(ollama: &Ollama, path: &Path) -> Result<Value> {
    Ok(json!({ "model.gguf": upload(ollama, path).await? }))
}

async fn upload(ollama: &Ollama, path: &Path) -> Result<String> {
    let what = format!("Handing {} to Ollama", path.file_name().unwrap_or_default().display());
    let file = tokio::fs::File::open(path).await.with_context(|| format!("cannot read {}", path.display()))?;
    let length = file.metadata().await?.len();
    let bar = progress(&what, Some(length));
    let digest = format!("sha256:{}", sha256_of(path).await?);
    let chunks = ReaderStream::with_capacity(file, 1 << 20).inspect_ok(move |chunk| bar.inc(chunk.len() as u64));
    ollama.upload(&digest, length, reqwest::Body::wrap_stream(chunks)).await?;
    Ok(digest)
}

/// Null for a file that is missing or broken: Ollama has said so already if it matters.
fn read_json(path: Option<&PathBuf>) -> Value {
    // Only these two, since the vocabulary beside them is large.
    #[derive(serde::Deserialize, serde::Serialize)]
    struct Wanted {
        chat_template: Option<Value>,
        pre_tokenizer: Option<Value>,
    }
    let read = |path| serde_json::from_reader::<_, Wanted>(std::io::BufReader::new(File::open(path).ok()?)).ok();
    json!(path.and_then(read))
}

/// Ollama recognises a pre-tokenizer only by its regular expressions, and calls one that has none
/// `default`. That splits code into tokens the model never saw, with no error. Its API can't set the
/// name, so this copies the converted file with the right one.
fn fix_pre_tokenizer(converted: &Inspection, tokenizer: &Value, scratch: &Path) -> Result<PathBuf> {
    let name = pre_tokenizer_name(&tokenizer["pre_tokenizer"]).context("space does not know which one it needs")?;
    let blob = converted.file.as_deref().map(Path::new);
    let blob = blob.filter(|blob| blob.is_file()).context("Ollama's files are on another machine or closed to you")?;
    create_private_dir(scratch)?;
    let fixed = scratch.join("fixed.gguf");
    gguf::copy_with_pre_tokenizer(blob, name, &fixed)?;
    Ok(fixed)
}

/// llama.cpp's name for the steps that `tokenizer.json` describes.
fn pre_tokenizer_name(steps: &Value) -> Option<&'static str> {
    let is_gpt2 = |step: &Value| step["type"] == "ByteLevel" && step["use_regex"] != false;
    match steps["pretokenizers"].as_array().map_or(std::slice::from_ref(steps), Vec::as_slice) {
        [only] if is_gpt2(only) => Some("gpt-2"),
        [digits, rest] if digits["individual_digits"] == true && is_gpt2(rest) => Some("smollm"),
        _ => None,
    }
}

/// A model whose own template has calls writes one object in a tag. Others, like SmolLM2, write a list.
fn chatml_template(original: &str) -> String {
    let (open, close) = if original.contains("<tool_call>") { ("\n", "\n") } else { ("[", "]") };
    include_str!("chatml.tmpl").replace("@OPEN@", open).replace("@CLOSE@", close)
}
