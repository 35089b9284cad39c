//! One test's world: a git project, a home folder, a scripted model and the binary.

mod model;
#[cfg(unix)]
mod terminal;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub use model::*;
pub use serde_json::{Value, json};
#[cfg(unix)]
pub use terminal::Terminal;

pub const BINARY: &str = env!("CARGO_BIN_EXE_space");

pub struct World {
    /// Holds the project and the home folder, and is outside both.
    pub root: PathBuf,
    pub project: PathBuf,
    pub home: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    pub env: BTreeMap<String, String>,
    pub model: Model,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    pub fn new() -> Self {
        // Not under the system's temporary folder, which commands may write.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (root, model) = (dunce::canonicalize(folder.path()).unwrap(), Model::start());
        let (project, home) = (root.join("project"), root.join("home"));
        let (config, data) = (home.join(".config/space"), home.join(".local/share/space"));
        let path = std::env::var("PATH").unwrap();
        let env =
            [("PATH", &*path), ("HOME", home.to_str().unwrap()), ("LANG", "C.UTF-8"), ("OLLAMA_HOST", &model.url)];
        let mut env: BTreeMap<_, _> =
            env.iter().chain(&[("TERM", "xterm-256color")]).map(|(k, v)| (k.to_string(), v.to_string())).collect();
        if cfg!(windows) {
            let folders = [("APPDATA", &config), ("LOCALAPPDATA", &data)];
            env.extend(folders.map(|(name, own)| (name.into(), own.parent().unwrap().display().to_string())));
            env.extend(["SYSTEMROOT", "TEMP"].map(|name| (name.into(), std::env::var(name).unwrap())));
        }
        std::fs::create_dir_all(&project).unwrap();
        std::fs::create_dir_all(&config).unwrap();
        let world = Self { root, project, home, config, data, env, model, _folder: folder };
        let identity = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        world.write(world.home.join(".gitconfig"), identity);
        world.git(&["init", "-q"]);
        world
    }

    /// A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Saves a module, or `config.toml`, in the user's folder.
    pub fn user_file(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.write(self.config.join(path), content)
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        std::fs::read_to_string(self.project.join(path)).ok()
    }

    /// Any program, in the project and with this world's environment.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.command("git").args(arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Add files"]);
    }

    pub fn space(&self, arguments: &[&str]) -> Run {
        self.command(BINARY).args(arguments).output().unwrap().into()
    }

    pub fn space_piped(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut command = self.command(BINARY);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Runs a job with native calls against the script.
    pub fn ask(&self, script: impl IntoIterator<Item = Reply>, flags: &[&str]) -> Run {
        self.model.script(script);
        self.space(&[&["ask", "Do the job.", "--model", MODEL, "--tool-protocol", "native"], flags].concat())
    }

    /// Runs one tool with `--yes`.
    pub fn tool(&self, name: &str, arguments: Value) -> Run {
        self.tool_with(name, arguments, &["--yes"])
    }

    pub fn tool_with(&self, name: &str, arguments: Value, flags: &[&str]) -> Run {
        self.space_piped(&[&["tools", "run", name, "-"], flags].concat(), arguments.to_string())
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Standard output, after a success.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// The `--json` events of one type.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["type"] == kind).collect()
    }
}

/// A tool's source, with more `fields` beside its description.
pub fn lua_tool(body: &str, fields: &str) -> String {
    format!("return {{\n  description = 'A tool for a test.', {fields}\n  run = function(args)\n{body}\n  end,\n}}\n")
}

/// Waits for something that has to happen. The limit only keeps a failing test from hanging.
pub fn soon(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}
