//! Lists the files of a Hugging Face repository. `HF_ENDPOINT` and `HF_TOKEN` work as in its own clients.

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::download::{Remote, below, read_body};
use crate::net::Net;
use crate::store::Env;

pub struct HubFile {
    /// Without its folder, and safe to join to a local one.
    pub name: String,
    pub remote: Remote,
}

/// Whether `text` can be an owner, a repository or a file in one.
pub fn is_plain_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('.') && text.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c))
}

/// The files directly in `folder`, which is empty for the top.
pub async fn list(env: &Env, net: &Net, repository: &str, folder: &str) -> Result<Vec<HubFile>> {
    #[derive(Deserialize)]
    struct Entry {
        r#type: String,
        path: String,
        size: Option<u64>,
        lfs: Option<Large>,
    }
    #[derive(Deserialize)]
    struct Large {
        oid: String,
    }

    let endpoint = env.get("HF_ENDPOINT").unwrap_or("https://huggingface.co");
    let remote = |path: String| -> Result<Remote> {
        let url = below(endpoint, path.split_terminator('/'))?;
        Ok(Remote { token: env.get("HF_TOKEN").map(|token| token.trim().to_owned()), ..Remote::at(url) })
    };
    let response = remote(format!("api/models/{repository}/tree/main/{folder}"))?.open(net, 0).await?;
    match response.status().as_u16() {
        200 => {}
        401 | 403 | 404 => bail!(
            "Hugging Face does not offer {}. Check the spelling; a gated or private repository needs HF_TOKEN",
            format!("{repository}/{folder}").trim_end_matches('/')
        ),
        _ => bail!("{endpoint} answered {}; try again later", response.status()),
    }
    let entries: Vec<Entry> = serde_json::from_slice(&read_body(response).await?)
        .with_context(|| format!("{endpoint} does not answer like Hugging Face; check HF_ENDPOINT"))?;
    let mut files = Vec::new();
    for Entry { path, size, lfs, .. } in entries.into_iter().filter(|entry| entry.r#type == "file") {
        let name = path.rsplit('/').next().unwrap_or_default().to_owned();
        if is_plain_name(&name) {
            let sha256 = lfs.map(|large| large.oid);
            files.push(HubFile {
                name,
                remote: Remote { size, sha256, ..remote(format!("{repository}/resolve/main/{path}"))? },
            });
        }
    }
    Ok(files)
}
