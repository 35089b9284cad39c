//! One attempt at a task: a fresh project, a run of `space ask`, and the check.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::child::{last_line, output_of, run_within};
use super::score::Attempt;
use super::task::{Files, Task};
use crate::process::{Program, Protection, Request, Runner};
use crate::secrets::Secrets;
use crate::store::{Config, Env, Places, create_private_dir};

const CHECK_TIME: Duration = Duration::from_secs(20);
const MAX_CHECK_OUTPUT: usize = 64 << 10;
/// Python matches answers, so that a pattern means the same in the harnesses that take `--export`.
const MATCH_ANSWER: &str = "import re, sys
answer = sys.stdin.buffer.read().decode()[-1500:]
sys.exit(0 if re.search(sys.argv[1], answer) else 'the answer does not match')";

/// Runs one attempt after another in the same folder, so that a prompt that names it stays cached.
pub struct Bench {
    env: Env,
    flags: Vec<String>,
    cancel: CancellationToken,
    is_first_attempt: bool,
    /// Holds the project, space's data and the transcript.
    folder: PathBuf,
    project: PathBuf,
    _scratch: tempfile::TempDir,
}

/// The events of `ask --json` that count here.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line {
    Text { text: String },
    Retry,
    ToolCall,
    Usage { input_tokens: u64, output_tokens: u64 },
    Error { message: String },
}

impl Bench {
    /// `flags` go to each `space ask`.
    pub fn new(env: &Env, flags: Vec<String>, cancel: CancellationToken) -> Result<Self> {
        for program in ["git", "python3"] {
            ensure!(env.which(program).is_some(), "the tasks need {program}; install it");
        }
        let scratch = tempfile::Builder::new().prefix("space-eval-").tempdir().context("cannot use TMPDIR")?;
        let folder = dunce::canonicalize(scratch.path())?.join("task");
        // The user's git settings could sign, hook or redirect a task's commits.
        let inherited = env.iter().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GIT_"));
        let own = [
            ("GIT_CONFIG_GLOBAL".into(), "/dev/null".into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
            ("XDG_DATA_HOME".into(), folder.join("data").into()),
        ];
        let env = inherited.map(|(name, value)| (name.clone(), value.clone())).chain(own).collect();
        Ok(Self {
            env,
            flags,
            cancel,
            is_first_attempt: true,
            project: folder.join("project"),
            folder,
            _scratch: scratch,
        })
    }

    /// `flags` are added to the bench's own. Gives `None` after an interrupt.
    pub fn attempt(&mut self, task: &Task, flags: &[String], limit: Duration) -> Result<Option<Attempt>> {
        let attempt = (!self.cancel.is_cancelled()).then(|| self.ask_and_check(task, flags, limit));
        let Some(attempt) = attempt.filter(|_| !self.cancel.is_cancelled()) else { return Ok(None) };
        let attempt = attempt.with_context(|| task.name.clone())?;
        // A wrong model name or a server that is down would otherwise pass for a score of zero.
        if std::mem::take(&mut self.is_first_attempt)
            && attempt.output_tokens == 0
            && let Some(error) = &attempt.error
        {
            bail!("the first task got no reply from the model: {}", error.trim_start_matches("space: "));
        }
        Ok(Some(attempt))
    }

    fn ask_and_check(&self, task: &Task, flags: &[String], limit: Duration) -> Result<Attempt> {
        self.lay_out(task)?;
        let places = Places::find(&self.env, &self.project)?;
        let config = Config::load(&places, false)?;
        let runner = Runner::new(&self.env, &places, &config, Secrets::new(&self.env, &places, &config)?.into())?;
        if let Protection::None(reason) = runner.protection() {
            bail!("the checks run code that the model wrote, so they need the sandbox: {reason}");
        }
        let mut attempt = self.ask(&task.prompt, flags, limit)?;
        let answer = self.read_transcript(&mut attempt)?;
        attempt.failure = self.check(task, answer, &runner)?;
        attempt.solved = attempt.failure.is_none();
        Ok(attempt)
    }

    /// Moves what the last attempt left to a new folder.
    pub fn keep(&self, target: &Path) -> Result<()> {
        // Unlike a rename, this crosses file systems.
        output_of(self.command("mv").arg(&self.folder).arg(target).current_dir("/")).map(drop)
    }

    fn lay_out(&self, task: &Task) -> Result<()> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder).context("cannot remove the last task's project")?;
        }
        create_private_dir(&self.project)?;
        let git = |line: &str| output_of(self.command("git").args(line.split(' ')));
        self.write(&task.files)?;
        git("-c init.defaultBranch=main init -q")?;
        git("config user.name space")?;
        git("config user.email space@example.com")?;
        git("add --force .")?;
        git("commit -q --allow-empty -m Start")?;
        self.write(&task.uncommitted)
    }

    fn write(&self, files: &Files) -> Result<()> {
        for (name, text) in files {
            let path = self.project.join(name);
            let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
            folder.and_then(|()| fs::write(&path, text)).with_context(|| format!("cannot write {name}"))?;
        }
        Ok(())
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().envs(self.env.iter()).stdin(Stdio::null());
        command
    }

    fn ask(&self, prompt: &str, flags: &[String], limit: Duration) -> Result<Attempt> {
        let mut command = self.command(std::env::current_exe()?);
        command.args(["ask", "--json", "--yes"]).args(&self.flags).args(flags).args(["--", prompt]);
        command.stdout(File::create(self.folder.join("events.jsonl"))?);
        command.stderr(File::create(self.folder.join("stderr.txt"))?);
        let began = Instant::now();
        let status = run_within(&mut command, limit, &self.cancel)?;
        let mut attempt = Attempt {
            status: status.and_then(|status| status.code()),
            seconds: began.elapsed().as_millis() as f64 / 1000.0,
            timed_out: status.is_none(),
            ..Attempt::default()
        };
        if status.is_some_and(|status| !status.success()) {
            // A job that fails before its first event explains itself only here.
            attempt.error = last_line(&fs::read(self.folder.join("stderr.txt"))?);
        }
        Ok(attempt)
    }

    /// Adds up the tokens, and gives the text of the replies.
    fn read_transcript(&self, attempt: &mut Attempt) -> Result<String> {
        let (mut earlier, mut reply) = (String::new(), String::new());
        for line in BufReader::new(File::open(self.folder.join("events.jsonl"))?).split(b'\n') {
            match serde_json::from_slice(&line?) {
                Ok(Line::Text { text }) => reply += &text,
                Ok(Line::Retry) => reply.clear(),
                Ok(Line::ToolCall) if !reply.is_empty() => earlier.extend([&*std::mem::take(&mut reply), "\n"]),
                Ok(Line::Usage { input_tokens, output_tokens }) => {
                    attempt.input_tokens = attempt.input_tokens.saturating_add(input_tokens);
                    attempt.output_tokens = attempt.output_tokens.saturating_add(output_tokens);
                }
                Ok(Line::Error { message }) => attempt.error = Some(message),
                Ok(Line::ToolCall) | Err(_) => {}
            }
        }
        Ok(earlier + &reply)
    }

    /// Gives the reason why the check failed, if it did.
    fn check(&self, task: &Task, answer: String, runner: &Runner) -> Result<Option<String>> {
        let argv = match (&task.verify, &task.answer) {
            // Without -E, PYTHONOPTIMIZE would turn every `assert` into a pass.
            (Some(code), _) => ["python3", "-EBc", code].to_vec(),
            (None, pattern) => ["python3", "-Ic", MATCH_ANSWER, pattern.as_deref().unwrap_or_default()].to_vec(),
        };
        let program = Program::Argv(argv.into_iter().map(String::from).collect());
        let stdin = if task.answer.is_some() { answer.into() } else { Vec::new() };
        let request = Request { stdin, max_output: MAX_CHECK_OUTPUT, ..Request::new(program, self.project.clone()) };
        let outcome = runner.run(request, CHECK_TIME, &self.cancel)?;
        fs::write(self.folder.join("check.txt"), [&*outcome.stdout, &outcome.stderr].concat())?;
        Ok(match outcome.code {
            _ if outcome.timed_out => Some(format!("the check took over {} s", CHECK_TIME.as_secs())),
            Some(0) => None,
            _ => last_line(&outcome.stderr).or_else(|| Some("the check failed".into())),
        })
    }
}
