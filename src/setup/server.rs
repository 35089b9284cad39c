//! Finds, installs and starts Ollama for this user, with no need for root.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

use super::console::{progress, say};
use super::download::{Remote, below, downloads, read_body};
use super::{Setup, require_network, run};
use crate::store::{create_private_dir, write_private};
use crate::text::tail;

const RELEASE: &str = "https://github.com/ollama/ollama/releases/latest/download";
/// The first start looks for graphics cards, which can be slow.
const START_TIMEOUT: Duration = Duration::from_secs(90);
const MAC_APP: &str = "/Applications/Ollama.app/Contents/Resources/ollama";

impl Setup<'_> {
    /// Holds the program that space installed, and the log and process id of a server that it started.
    fn folder(&self) -> PathBuf {
        self.host.places.data.join("ollama")
    }

    fn own_program(&self) -> Option<PathBuf> {
        // An install counts only once it has left its mark, so an interrupted one is done again.
        let folder = self.folder().join("program");
        folder.join("installed").exists().then(|| program_in(&folder))?
    }

    pub(super) async fn start_server(&self) -> Result<()> {
        let silent = format!("Ollama does not answer at {}", self.ollama.address);
        let users = self.host.env.which("ollama").or_else(|| Path::new(MAC_APP).is_file().then(|| MAC_APP.into()));
        let program = match (users, self.own_program()) {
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
                let question = format!("space needs Ollama to run models. Install it in {}?", self.folder().display());
                let agreed = self.consent.confirm(&question).await;
                ensure!(agreed, "{silent}, and is not installed. Run `space setup`, pass --yes, or set OLLAMA_HOST");
                self.install().await?
            }
        };
        self.launch(&program).await
    }

    async fn install(&self) -> Result<PathBuf> {
        let folder = self.folder().join("program");
        create_private_dir(&self.folder())?;
        let lock = File::create(self.folder().join("install.lock"))?;
        ensure!(lock.try_lock().is_ok(), "another space is installing Ollama; wait for it");
        let mut is_installed = false;
        if let Some(micromamba) = self.host.env.which("micromamba") {
            let _ = fs::remove_dir_all(&folder);
            let mut create = Command::new(micromamba);
            create.args(["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
            let result = run("Installing Ollama from conda-forge", create.arg(&folder).arg("ollama")).await;
            is_installed = result.inspect_err(|error| say(format!("{error:#}\nTrying the official build."))).is_ok();
        }
        if !is_installed {
            let _ = fs::remove_dir_all(&folder);
            let cure = "cannot install Ollama; get it from https://ollama.com/download and run space again";
            self.install_official(&folder).await.context(cure)?;
        }
        let program = program_in(&folder).context("the download holds no `ollama` program")?;
        write_private(&folder.join("installed"), b"")?;
        Ok(program)
    }

    async fn install_official(&self, folder: &Path) -> Result<()> {
        let name = match (std::env::consts::OS, std::env::consts::ARCH) {
            ("linux", "x86_64") => "ollama-linux-amd64.tar.zst",
            ("linux", "aarch64") => "ollama-linux-arm64.tar.zst",
            ("macos", _) => "ollama-darwin.tgz",
            (system, processor) => bail!("space has no installer for {system} on {processor}"),
        };
        // Checked first, since the download is over a gigabyte.
        for program in ["tar"].into_iter().chain(name.ends_with(".zst").then_some("zstd")) {
            ensure!(self.host.env.which(program).is_some(), "unpacking it needs `{program}`; install that package");
        }
        let release = self.host.config.setup.ollama_release.as_deref().unwrap_or(RELEASE);
        let sums = Remote::at(below(release, ["sha256sum.txt"])?).open(&self.host.net, 0).await?.error_for_status()?;
        let sums = String::from_utf8_lossy(&read_body(sums).await?).into_owned();
        let mut sums = sums.lines().filter_map(|line| line.split_once(' '));
        let (sha256, _) = (sums.find(|(_, file)| file.trim().trim_start_matches(['*', '.', '/']) == name))
            .with_context(|| format!("{release} publishes no checksum for {name}"))?;
        let archive = downloads(&self.host.places.data).join(name);
        let remote = Remote { sha256: Some(sha256.to_lowercase()), ..Remote::at(below(release, [name])?) };
        remote.save(&self.host.net, &archive).await?;
        create_private_dir(folder)?;
        run("Unpacking Ollama", Command::new("tar").arg("-xf").arg(&archive).arg("-C").arg(folder)).await?;
        Ok(fs::remove_file(archive)?)
    }

    /// The server outlives space on purpose: it keeps the model loaded for the next start.
    async fn launch(&self, program: &Path) -> Result<()> {
        let folder = self.folder();
        create_private_dir(&folder)?;
        let log_path = folder.join("server.log");
        let log = File::create(&log_path)?;
        let mut serve = Command::new(program);
        serve.arg("serve").current_dir(&folder).env("OLLAMA_HOST", &self.ollama.address);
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
        say(format!("Ollama runs at {} until you stop it with `{kill} {id}`.", self.ollama.address));
        Ok(())
    }
}

/// The archive for macOS has no `bin/`.
fn program_in(folder: &Path) -> Option<PathBuf> {
    [folder.join("bin/ollama"), folder.join("ollama")].into_iter().find(|path| path.is_file())
}
