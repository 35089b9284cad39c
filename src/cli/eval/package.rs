//! The published package that a task starts from: downloaded by the user's own pip or npm, checked, and cached.
//!
//! None of its code runs here. That is why PyPI's packages come as wheels: pip builds an sdist even to download it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;

use super::child::{output_of, run_within};
use crate::cli::context::Context;
use crate::cli::stdio::tell;
use crate::store::{Config, create_private_dir, hex_digest, write_private};

const DOWNLOAD_TIME: Duration = Duration::from_secs(300);
const MAX_ARCHIVE_BYTES: u64 = 20_000_000;
/// Python, which the checks need anyway, reads both kinds of archive.
const READ_ARCHIVE: &str = include_str!("read_archive.py");
// Anything looser could be a flag, a path, or a repository that the client would build.
const PYPI_PIN: &str = r"^[A-Za-z0-9][\w.-]*==\d[\w.!+]*$";
const NPM_PIN: &str = r"^(@[\w.-]+/)?[A-Za-z0-9][\w.-]*@\d+\.\d+\.\d+[\w.+-]*$";
const PIP_DOWNLOAD: &str = "-m pip download --no-deps --only-binary=:all: --no-input --disable-pip-version-check -q";
const NPM_PACK: &str = "pack --ignore-scripts --no-update-notifier --loglevel=error";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pypi: Option<String>,
    npm: Option<String>,
    sha256: String,
}

impl Package {
    pub fn validate(&self) -> Result<()> {
        self.source()?;
        let is_digest = Regex::new("^[0-9a-f]{64}$")?.is_match(&self.sha256);
        ensure!(is_digest, "the package's `sha256` is no SHA-256; give the 64 digits that sha256sum prints");
        Ok(())
    }

    /// The package's name and version, and the program and the arguments that download it.
    fn source(&self) -> Result<(&str, &str, &str)> {
        match (&self.pypi, &self.npm) {
            (Some(pin), None) if Regex::new(PYPI_PIN)?.is_match(pin) => Ok((pin, "python3", PIP_DOWNLOAD)),
            (None, Some(pin)) if Regex::new(NPM_PIN)?.is_match(pin) => Ok((pin, "npm", NPM_PACK)),
            _ => bail!("give the package either `pypi = \"NAME==VERSION\"` or `npm = \"NAME@VERSION\"`"),
        }
    }

    /// The package's text files, by their path.
    pub fn files(&self, context: &Context) -> Result<BTreeMap<String, String>> {
        let cache = context.places()?.data.join("cache/eval");
        let archive = cache.join(&self.sha256);
        if !read_archive(&archive).is_ok_and(|bytes| hex_digest(&bytes) == self.sha256) {
            write_private(&archive, &self.download(&cache, context)?)?;
        }
        let listing = output_of(command("python3", context).args(["-Ic", READ_ARCHIVE]).arg(&archive))?;
        Ok(serde_json::from_slice(&listing)?)
    }

    fn download(&self, cache: &Path, context: &Context) -> Result<Vec<u8>> {
        let (pin, program, arguments) = self.source()?;
        let is_offline = Config::load(&context.places()?, false)?.offline;
        ensure!(!is_offline, "{pin} has to be downloaded, and config.toml has `offline = true`");
        tell(format!("Downloading {pin} with {}.", if self.npm.is_some() { "npm" } else { "pip" }));
        create_private_dir(cache)?;
        let folder = tempfile::tempdir_in(cache)?;
        let mut client = command(program, context);
        // The client explains its own failures on standard error.
        client.args(arguments.split(' ')).arg(pin).current_dir(&folder).stdout(Stdio::null());
        let status = run_within(&mut client, DOWNLOAD_TIME, &context.cancel)?;
        let status = status.with_context(|| format!("{pin} took over {} s; try again", DOWNLOAD_TIME.as_secs()))?;
        ensure!(status.success(), "cannot download {pin}; check the name, and that {program} reaches its registry");
        let saved = fs::read_dir(&folder)?.next().with_context(|| format!("{program} saved no file for {pin}"))??;
        let bytes = read_archive(&saved.path())?;
        let digest = hex_digest(&bytes);
        ensure!(
            digest == self.sha256,
            "{pin} came with the SHA-256 {digest}, not the task's {}; check the task and your registry",
            self.sha256
        );
        Ok(bytes)
    }
}

fn command(program: &str, context: &Context) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(context.env.iter()).stdin(Stdio::null());
    command
}

fn read_archive(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_ARCHIVE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_ARCHIVE_BYTES, "the package is over the limit of 20 MB; choose a smaller one");
    Ok(bytes)
}
