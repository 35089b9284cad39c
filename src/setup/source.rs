//! Turns what the user asked to import into the files of one model on this machine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::console;
use super::download::{downloads, require_network};
use super::hub::{self, HubFile, is_plain_name};
use crate::lua::Host;

/// What Ollama reads beside the weights when it converts them.
const COMPANIONS: [&str; 8] = [
    "config.json",
    "generation_config.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "chat_template.jinja",
];
/// Best first: small enough for a modest machine, and not much the worse for it.
const QUANTIZATIONS: [&str; 4] = ["q4_k_m", "q4_0", "q5_k_m", "q8_0"];

pub enum ModelSource {
    Gguf(PathBuf),
    Folder(PathBuf),
    /// `variant` is part of the name of one GGUF file.
    Repository {
        name: String,
        variant: Option<String>,
    },
}

impl ModelSource {
    pub fn parse(text: &str, cwd: &Path) -> Result<Self> {
        let path = cwd.join(text);
        if path.is_file() {
            return Ok(Self::Gguf(path));
        } else if path.is_dir() && !text.is_empty() {
            return Ok(Self::Folder(path.canonicalize()?));
        }
        let bare =
            text.trim_start_matches("https://").trim_start_matches("huggingface.co/").trim_start_matches("hf.co/");
        let bare = bare.split('?').next().unwrap_or_default();
        let (place, variant) = bare.split_once(':').map_or((bare, None), |(place, variant)| (place, Some(variant)));
        let (owner, repository, variant) = match place.split_terminator('/').collect::<Vec<_>>()[..] {
            [owner, repository] | [owner, repository, "tree", "main"] => (owner, repository, variant),
            [owner, repository, "blob" | "resolve", "main", file] => (owner, repository, Some(file)),
            _ => ("", "", None),
        };
        // A mistyped path should not be sent to the hub.
        let is_path = bare == text && (repository.ends_with(".gguf") || cwd.join(owner).is_dir());
        ensure!(
            is_plain_name(owner) && is_plain_name(repository) && !is_path,
            "there is no file or folder {text}. Name a GGUF file, a folder of safetensors, or a Hugging Face \
             repository as hf.co/OWNER/NAME"
        );
        Ok(Self::Repository { name: format!("{owner}/{repository}"), variant: variant.map(str::to_lowercase) })
    }

    /// A name that Ollama accepts.
    pub fn model_name(&self) -> String {
        let path = match self {
            Self::Gguf(path) | Self::Folder(path) => path,
            Self::Repository { name, .. } => Path::new(name),
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = name.trim_end_matches(".gguf").trim_end_matches("-gguf");
        let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c));
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        match crate::text::head(name.trim_start_matches('.'), 60) {
            "" => "imported".to_owned(),
            name => name.to_owned(),
        }
    }

    /// The folder that holds this source's downloads, which the import removes when it is done.
    pub fn scratch(&self, host: &Host) -> PathBuf {
        let name = match self {
            Self::Repository { name, .. } => name.replace('/', "--"),
            _ => self.model_name(),
        };
        downloads(&host.places.data).join(name)
    }

    /// One GGUF file, or for a server that `converts` them, safetensors with their companions.
    pub async fn files(&self, host: &Host, converts: bool) -> Result<Vec<PathBuf>> {
        match self {
            Self::Gguf(path) => Ok(vec![path.clone()]),
            Self::Folder(folder) => {
                let entries = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
                let names: Vec<_> = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
                let picked = pick(&names, None, converts).with_context(|| folder.display().to_string())?;
                Ok(picked.into_iter().map(|name| folder.join(name)).collect())
            }
            Self::Repository { name, variant } => {
                require_network(host)?;
                let mut files = hub::list(&host.env, &host.net, name, "").await?;
                let names: Vec<_> = files.iter().map(|file| file.name.clone()).collect();
                let picked = pick(&names, variant.as_deref(), converts).with_context(|| name.clone())?;
                files.retain(|file| picked.contains(&file.name.as_str()));
                let bytes = files.iter().filter_map(|file| file.remote.size).fold(0, u64::saturating_add);
                console::tell(format!("Importing {name}: {} to download.", console::size(bytes)));
                let mut paths = Vec::new();
                for HubFile { name, remote } in files {
                    let path = self.scratch(host).join(name);
                    remote.save(&host.net, &path).await?;
                    paths.push(path);
                }
                Ok(paths)
            }
        }
    }
}

fn pick<'a>(names: &'a [String], variant: Option<&str>, converts: bool) -> Result<Vec<&'a str>> {
    let names = names.iter().map(String::as_str);
    // A projector is no model, and Ollama takes no GGUF file in parts.
    let is_model = |name: &&str| name.ends_with(".gguf") && !name.contains("mmproj") && !name.contains("-of-0");
    let mut models: Vec<_> = names.clone().filter(is_model).collect();
    models.sort_by_key(|name| (name.len(), *name));
    if models.is_empty() {
        let is_weights = |name: &str| name.starts_with("model") && name.ends_with(".safetensors");
        let files: Vec<_> = names.filter(|name| is_weights(name) || COMPANIONS.contains(name)).collect();
        ensure!(
            files.contains(&"config.json") && files.iter().any(|name| is_weights(name)),
            "it holds neither a whole GGUF model nor model*.safetensors with config.json; look for a GGUF version"
        );
        ensure!(converts, "it holds safetensors, which Ollama no longer converts from 0.34.1; look for a GGUF version");
        ensure!(variant.is_none(), "it holds no GGUF files to choose from; leave out the part after `:`");
        return Ok(files);
    }
    let named = |part: &str| models.iter().find(|name| name.to_lowercase().contains(part));
    let picked = match variant {
        Some(variant) => named(variant),
        None => QUANTIZATIONS.into_iter().find_map(named).or(models.first().filter(|_| models.len() == 1)),
    };
    match picked {
        Some(name) => Ok(vec![*name]),
        None => bail!("name one of its files, or add part of its name after a `:`. It has {}", models.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("m-F16.gguf m-Q8_0.gguf m-Q4_K_M.gguf mmproj-Q4_K_M.gguf", None, "m-Q4_K_M.gguf")]
    #[case("m-BF16.gguf m-F16.gguf m-Q4_K_M.gguf", Some("f16"), "m-F16.gguf")]
    #[case("only.gguf model.safetensors config.json", None, "only.gguf")]
    #[case("README.md consolidated.safetensors config.json model.safetensors", None, "config.json model.safetensors")]
    #[case("m-Q4_K_M-00001-of-00002.gguf m-Q4_K_M-00002-of-00002.gguf", None, "")]
    #[case("m-Q2_K.gguf m-F16.gguf", None, "")]
    fn one_model_is_picked(#[case] names: &str, #[case] variant: Option<&str>, #[case] picked: &str) {
        let names: Vec<_> = names.split(' ').map(String::from).collect();
        assert_eq!(pick(&names, variant, true).unwrap_or_default().join(" "), picked);
    }
}
