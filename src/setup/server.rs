//! The Ollama that is being set up: starting it, checking its version, and having it pull a model.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tokio::process::Command;

use super::console::{Consent, progress, tell};
use super::download::require_network;
use super::install;
use crate::lua::Host;
use crate::model::FailureKind;
use crate::model::ollama::{ListedModel, Ollama};
use crate::store::{EndpointSettings, create_private_dir, write_private};
use crate::text::tail;

/// An older Ollama can't be told to refuse a long prompt, and cuts it in silence.
const OLDEST_OLLAMA: Version = [0, 12, 6];
/// The first start looks for graphics cards, which can be slow.
const START_TIMEOUT: Duration = Duration::from_secs(90);
const MAC_APP: &str = "/Applications/Ollama.app/Contents/Resources/ollama";

pub type Version = [u32; 3];

pub struct OllamaSetup<'a> {
    pub(super) host: &'a Host,
    pub(super) consent: Consent,
    pub ollama: Ollama,
    /// A server whose address the user set is somebody else's to run.
    pub(super) may_start: bool,
}

impl<'a> OllamaSetup<'a> {
    pub fn new(host: &'a Arc<Host>) -> Result<Self> {
        let ollama = Ollama::new(host)?;
        let may_start = ollama.server.settings.address.is_none()
            && host.env.get("OLLAMA_HOST").is_none_or(|address| address.trim().is_empty());
        Ok(Self { host, consent: Consent::new(host.gate.grants()), ollama, may_start })
    }

    /// Uses, and may start, a server on another port of this machine. No key is meant for that one.
    pub fn use_port(&mut self, port: u16) -> Result<()> {
        self.ollama.server.address = Some(format!("http://127.0.0.1:{port}").parse()?);
        self.ollama.server.settings = EndpointSettings::default();
        self.may_start = true;
        Ok(())
    }

    /// Returns the installed models. One request, where the server is up.
    pub async fn ensure_server(&self) -> Result<Vec<ListedModel>> {
        match self.ollama.installed().await {
            Err(error) if self.may_start && FailureKind::of(&error) == FailureKind::Unreachable => {
                self.start_server().await?;
                self.ollama.installed().await
            }
            answer => answer,
        }
    }

    pub async fn pull(&self, model: &str) -> Result<()> {
        require_network(self.host)?;
        self.check_cloud(model, &[]).await?;
        self.ensure_server().await?;
        self.require_version().await?;
        self.download(model).await
    }

    pub(super) async fn download(&self, model: &str) -> Result<()> {
        self.follow("/api/pull", &json!({ "model": model }), &format!("Pulling {model}")).await.map_err(|error| {
            let cure = match error.to_string().contains("newer version") {
                true => self.how_to_update(),
                false => "check the name and the connection, or use `space models import`".into(),
            };
            error.context(format!("cannot pull {model}; {cure}"))
        })
    }

    /// Comes before any download, which may be gigabytes.
    pub(super) async fn require_version(&self) -> Result<Option<Version>> {
        let text = self.ollama.version().await?;
        let version = parse_version(&text);
        ensure!(
            version.is_none_or(|version| version >= OLDEST_OLLAMA),
            "Ollama {text} is too old, and space needs {} or newer; {}",
            OLDEST_OLLAMA.map(|part| part.to_string()).join("."),
            self.how_to_update()
        );
        Ok(version)
    }

    /// Whether the model runs in Ollama's cloud, which is an error unless the user allows it.
    pub(super) async fn check_cloud(&self, model: &str, installed: &[ListedModel]) -> Result<bool> {
        let is_cloud =
            installed.iter().any(|one| one.is_named(model) && one.remote) || self.ollama.is_cloud(model).await?;
        ensure!(
            self.host.config.allow_cloud || !is_cloud,
            "{model} is a cloud model, so your code would leave this machine. Choose a local one, or set \
             `allow_cloud = true` in config.toml"
        );
        Ok(is_cloud)
    }

    /// Follows a pull or a create to its end, with a bar for each layer.
    pub(super) async fn follow(&self, path: &str, body: &Value, what: &str) -> Result<()> {
        let mut bar = progress(what, None);
        let mut total = None;
        let mut succeeded = false;
        let show = |frame: Value| {
            succeeded = frame["status"] == "success";
            if frame["total"].as_u64() != total && !bar.is_hidden() {
                total = frame["total"].as_u64();
                bar.finish_and_clear();
                bar = progress(what, total);
            }
            bar.set_position(frame["completed"].as_u64().unwrap_or(0));
        };
        self.ollama.stream(path, body, show).await?;
        ensure!(succeeded, "Ollama stopped before it was done; try again");
        Ok(())
    }

    fn how_to_update(&self) -> String {
        match install::own_program(self.host).filter(|_| self.may_start) {
            Some(_) => {
                format!("stop it, remove {}, and run `space setup`", install::home(self.host).join("program").display())
            }
            None => "update it from https://ollama.com/download".into(),
        }
    }

    async fn start_server(&self) -> Result<()> {
        let silent = format!("Ollama does not answer at {}", self.ollama.address());
        let users = self.host.env.which("ollama").or_else(|| Path::new(MAC_APP).is_file().then(|| MAC_APP.into()));
        let program = match (users, install::own_program(self.host)) {
            (Some(program), _) => {
                let agreed = self.consent.confirm(&format!("{silent}. Start {}?", program.display())).await;
                ensure!(agreed, "{silent}. Start it with `ollama serve` or `space setup`, or pass --yes");
                program
            }
            // Installing it was the consent to run it.
            (None, Some(program)) => program,
            (None, None) => {
                ensure!(!cfg!(windows), "{silent}, and is not installed. Get it from https://ollama.com/download");
                require_network(self.host)?;
                let question =
                    format!("space needs Ollama to run models. Install it in {}?", install::home(self.host).display());
                let agreed = self.consent.confirm(&question).await;
                ensure!(agreed, "{silent}, and is not installed. Run `space setup`, pass --yes, or set OLLAMA_HOST");
                install::install(self.host).await?
            }
        };
        self.launch(&program).await
    }

    /// The server outlives space on purpose: it keeps the model loaded for the next start.
    async fn launch(&self, program: &Path) -> Result<()> {
        let folder = install::home(self.host);
        create_private_dir(&folder)?;
        let log_path = folder.join("server.log");
        let log = File::create(&log_path)?;
        let mut serve = Command::new(program);
        serve.arg("serve").current_dir(&folder).env("OLLAMA_HOST", self.ollama.address());
        serve.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        if !self.host.config.allow_cloud {
            serve.env("OLLAMA_NO_CLOUD", "1");
        }
        // Out of the reach of this terminal's Ctrl-C.
        #[cfg(unix)]
        serve.process_group(0);
        #[cfg(windows)]
        serve.creation_flags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
        let mut server = serve.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let id = server.id().unwrap_or_default();

        let (spinner, began) = (progress("Starting Ollama", None), Instant::now());
        while self.ollama.version().await.is_err() {
            if server.try_wait()?.is_some() || began.elapsed() > START_TIMEOUT {
                let _ = server.start_kill();
                let log = String::from_utf8_lossy(&fs::read(&log_path)?).into_owned();
                let last = log.trim_end().lines().last().unwrap_or("it printed nothing");
                bail!("Ollama did not start: {}. Its log is {}", tail(last, 300), log_path.display());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        drop(spinner);
        write_private(&folder.join("server.pid"), format!("{id}\n").as_bytes())?;
        let kill = if cfg!(windows) { "taskkill /F /T /PID" } else { "kill" };
        tell(format!("Ollama runs at {} until you stop it with `{kill} {id}`.", self.ollama.address()));
        Ok(())
    }
}

/// `None` for a build from source, which calls itself 0.0.0.
fn parse_version(text: &str) -> Option<Version> {
    let mut parts = text.trim_start_matches('v').split(['.', '-', '+']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??]).filter(|version| *version != [0; 3])
}
