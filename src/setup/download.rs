//! Downloads that show progress, resume after a break and are checked before anything uses them.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::RANGE;
use reqwest::{Response, StatusCode};
use sha2::{Digest, Sha256};
use url::Url;

use super::console::progress;
use crate::lua::Host;
use crate::net::{Net, cause};
use crate::store::{create_private_dir, try_claim};

/// For answers that are held in memory: lists of files and of checksums.
const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_FILE_BYTES: u64 = 1 << 40;
const ATTEMPTS: usize = 3;

pub struct Remote {
    pub url: Url,
    /// The client drops it when it is redirected to another host.
    pub token: Option<String>,
    pub size: Option<u64>,
    pub sha256: Option<String>,
}

impl Remote {
    pub fn at(url: Url) -> Self {
        Self { url, token: None, size: None, sha256: None }
    }

    /// The answer, whatever its status, from the byte `offset` on where the server can do that.
    pub async fn open(&self, net: &Net, offset: u64) -> Result<Response> {
        let mut request = net.downloader(&self.url)?.get(self.url.clone());
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if offset > 0 {
            request = request.header(RANGE, format!("bytes={offset}-"));
        }
        let host = self.url.authority();
        request.send().await.map_err(|error| anyhow!("cannot reach {host} ({}); check your connection", cause(&error)))
    }

    /// Leaves the whole, checked file at `path`, or nothing there. A broken download stays beside it, to resume.
    pub async fn save(&self, net: &Net, path: &Path) -> Result<()> {
        if self.sha256.is_some() && path.exists() && Some(sha256_of(path).await?) == self.sha256 {
            return Ok(());
        }
        create_private_dir(path.parent().context("a file needs a folder")?)?;
        let partial = path.with_added_extension("partial");
        let mut file = File::options().create(true).write(true).truncate(false).open(&partial)?;
        ensure!(try_claim(&file).is_ok(), "another space is downloading {}; wait for it", path.display());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        for attempt in 1..=ATTEMPTS {
            match self.append(net, &mut file, &name).await {
                Ok(()) => break,
                Err(_) if attempt < ATTEMPTS && file.metadata()?.len() > 0 => {}
                Err(error) => return Err(error.context(format!("cannot download {name}"))),
            }
        }
        let length = file.metadata()?.len();
        let has_digest = self.sha256.is_none() || Some(sha256_of(&partial).await?) == self.sha256;
        if !has_digest || self.size.is_some_and(|size| size != length) {
            fs::remove_file(&partial)?;
            bail!("{name} does not match its published checksum or size, so it was discarded; try again");
        }
        Ok(fs::rename(partial, path)?)
    }

    async fn append(&self, net: &Net, file: &mut File, name: &str) -> Result<()> {
        // Without a checksum, nothing would show that two halves belong together.
        let offset = if self.sha256.is_some() { file.metadata()?.len() } else { 0 };
        let mut response = self.open(net, offset).await?;
        let mut length = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT => offset,
            StatusCode::RANGE_NOT_SATISFIABLE if offset > 0 => return Ok(()),
            status => bail!("{} answered {status}", self.url),
        };
        // Windows can't shorten a file that was opened to append.
        file.set_len(length)?;
        file.seek(SeekFrom::Start(length))?;
        let total = self.size.or(response.content_length().map(|rest| rest.saturating_add(length)));
        let bar = progress(&format!("Downloading {name}"), total);
        let stalled = "the server stopped sending; run the command again to resume";
        while let Some(chunk) = response.chunk().await.context(stalled)? {
            length += chunk.len() as u64;
            ensure!(length <= total.unwrap_or(MAX_FILE_BYTES), "the server sends more than the file's size");
            file.write_all(&chunk).context("cannot write it; check the free disk space")?;
            bar.set_position(length);
        }
        Ok(())
    }
}

pub fn require_network(host: &Host) -> Result<()> {
    ensure!(!host.config.offline, "that needs a download, and config.toml has `offline = true`");
    Ok(())
}

pub async fn read_body(mut response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.context("the server stopped sending")? {
        body.extend_from_slice(&chunk);
        ensure!(body.len() <= MAX_BODY_BYTES, "{} sent more than 32 MB", response.url());
    }
    Ok(body)
}

pub async fn sha256_of(path: &Path) -> Result<String> {
    let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
    while let read @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..read]);
        // Lets Ctrl-C through.
        tokio::task::yield_now().await;
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// `base` with more path segments, each escaped.
pub fn below<'a>(base: &str, segments: impl IntoIterator<Item = &'a str>) -> Result<Url> {
    let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.with_context(|| format!("`{base}` is not an address that starts with https://"))?;
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    Ok(url)
}

/// Where downloads wait until they are used.
pub fn downloads(data: &Path) -> PathBuf {
    data.join("downloads")
}
