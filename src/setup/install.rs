//! Installs Ollama for this user, with no need for root.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

use super::console::{run, tell};
use super::download::{Remote, below, downloads, read_body};
use crate::lua::Host;
use crate::store::{create_private_dir, write_private};

const RELEASE: &str = "https://github.com/ollama/ollama/releases/latest/download";

/// Holds the program that space installed, and the log and process id of a server that it started.
pub fn home(host: &Host) -> PathBuf {
    host.places.data.join("ollama")
}

pub fn own_program(host: &Host) -> Option<PathBuf> {
    // An install counts only once it has left its mark, so an interrupted one is done again.
    let folder = home(host).join("program");
    folder.join("installed").exists().then(|| program_in(&folder))?
}

pub async fn install(host: &Host) -> Result<PathBuf> {
    let folder = home(host).join("program");
    create_private_dir(&home(host))?;
    let lock = File::create(home(host).join("install.lock"))?;
    ensure!(lock.try_lock().is_ok(), "another space is installing Ollama; wait for it");
    let mut is_installed = false;
    let add_on = add_on(Path::new("/"), std::env::consts::ARCH, host.env.which("nvidia-smi").is_some());
    // conda-forge has no build for those cards.
    if let Some(micromamba) = host.env.which("micromamba").filter(|_| add_on.is_none()) {
        let _ = fs::remove_dir_all(&folder);
        let mut create = Command::new(micromamba);
        create.args(["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        let result = run("Installing Ollama from conda-forge", create.arg(&folder).arg("ollama")).await;
        is_installed = result.inspect_err(|error| tell(format!("{error:#}\nTrying the official build."))).is_ok();
    }
    if !is_installed {
        let _ = fs::remove_dir_all(&folder);
        let cure = "cannot install Ollama; get it from https://ollama.com/download and run space again";
        unpack(host, official_archive()?, &folder).await.context(cure)?;
        if let Some(name) = add_on
            && let Err(error) = unpack(host, name, &folder).await
        {
            tell(format!("Warning: without {name}, Ollama may not use your graphics card: {error:#}"));
        }
    }
    let program = program_in(&folder).context("the download holds no `ollama` program")?;
    write_private(&folder.join("installed"), b"")?;
    Ok(program)
}

/// Gets one archive of the official release.
async fn unpack(host: &Host, name: &str, folder: &Path) -> Result<()> {
    // Checked first, since the download is over a gigabyte.
    for program in ["tar"].into_iter().chain(name.ends_with(".zst").then_some("zstd")) {
        ensure!(host.env.which(program).is_some(), "unpacking it needs `{program}`; install that package");
    }
    let release = host.config.setup.ollama_release.as_deref().unwrap_or(RELEASE);
    let sums = Remote::at(below(release, ["sha256sum.txt"])?).open(&host.net, 0).await?.error_for_status()?;
    let sums = String::from_utf8_lossy(&read_body(sums).await?).into_owned();
    let mut sums = sums.lines().filter_map(|line| line.split_once(' '));
    let (sha256, _) = (sums.find(|(_, file)| file.trim().trim_start_matches(['*', '.', '/']) == name))
        .with_context(|| format!("{release} publishes no checksum for {name}"))?;
    let archive = downloads(&host.places.data).join(name);
    let remote = Remote { sha256: Some(sha256.to_lowercase()), ..Remote::at(below(release, [name])?) };
    remote.save(&host.net, &archive).await?;
    create_private_dir(folder)?;
    run("Unpacking Ollama", Command::new("tar").arg("-xf").arg(&archive).arg("-C").arg(folder)).await?;
    Ok(fs::remove_file(archive)?)
}

fn official_archive() -> Result<&'static str> {
    Ok(match (std::env::consts::OS, std::env::consts::ARCH) {
        ("linux", "x86_64") => "ollama-linux-amd64.tar.zst",
        ("linux", "aarch64") => "ollama-linux-arm64.tar.zst",
        ("macos", _) => "ollama-darwin.tgz",
        (system, processor) => bail!("space has no installer for {system} on {processor}"),
    })
}

/// The second archive that an AMD card or a Jetson needs, on the system at `root`.
fn add_on(root: &Path, processor: &str, has_nvidia: bool) -> Option<&'static str> {
    let jetson = fs::read_to_string(root.join("etc/nv_tegra_release")).unwrap_or_default();
    match processor {
        "aarch64" if jetson.contains("R36") => Some("ollama-linux-arm64-jetpack6.tar.zst"),
        "aarch64" if jetson.contains("R35") => Some("ollama-linux-arm64-jetpack5.tar.zst"),
        // The device through which ROCm reaches a card.
        "x86_64" if !has_nvidia && root.join("dev/kfd").exists() => Some("ollama-linux-amd64-rocm.tar.zst"),
        _ => None,
    }
}

/// The archive for macOS has no `bin/`.
fn program_in(folder: &Path) -> Option<PathBuf> {
    [folder.join("bin/ollama"), folder.join("ollama")].into_iter().find(|path| path.is_file())
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("dev/kfd", "", "x86_64", false, Some("ollama-linux-amd64-rocm.tar.zst"))]
    #[case("dev/kfd", "", "x86_64", true, None)]
    #[case("dev/null", "", "x86_64", false, None)]
    #[case("etc/nv_tegra_release", "# R36 (release)", "aarch64", true, Some("ollama-linux-arm64-jetpack6.tar.zst"))]
    #[case("etc/nv_tegra_release", "# R35 (release)", "aarch64", false, Some("ollama-linux-arm64-jetpack5.tar.zst"))]
    #[case("etc/nv_tegra_release", "# R32 (release)", "aarch64", false, None)]
    fn a_card_gets_its_archive(
        #[case] file: &str,
        #[case] text: &str,
        #[case] processor: &str,
        #[case] has_nvidia: bool,
        #[case] archive: Option<&str>,
    ) {
        let root = tempfile::tempdir().unwrap();
        crate::store::write_private(&root.path().join(file), text.as_bytes()).unwrap();
        assert_eq!(super::add_on(root.path(), processor, has_nvidia), archive);
    }
}
