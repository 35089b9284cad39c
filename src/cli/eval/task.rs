//! The task format, and where tasks come from: this binary, or the user's files.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::package::Package;
use crate::store::{read_text, toml_fault};

const VERSION: u32 = 1;
/// A prompt and a check each travel as one argument of a program.
const MAX_ARGUMENT: usize = 100_000;

/// Texts by their path in the project.
pub type Files = BTreeMap<String, String>;

/// Serialised, this is one entry of `--export`.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    version: u32,
    #[serde(skip_deserializing)]
    pub name: String,
    #[serde(default)]
    pub kind: String,
    pub prompt: String,
    /// `add_package` turns this and `plant` into `files`, so an export needs neither.
    #[serde(skip_serializing)]
    package: Option<Package>,
    /// Each change is a path, a text that the file holds once, and what replaces that.
    #[serde(default, skip_serializing)]
    plant: Vec<(String, String, String)>,
    #[serde(default)]
    pub files: Files,
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub uncommitted: Files,
    /// Exactly one of `verify` and `answer` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    solution: Option<String>,
}

/// The tasks in one folder of `evals/`.
pub fn built_in(set: &str) -> Result<Vec<Task>> {
    crate::assets::EVALS.under(set).map(|(path, text)| Task::parse(Path::new(&*path), &text)).collect()
}

/// The tasks in files, and directly in folders.
pub fn load(paths: impl IntoIterator<Item = PathBuf>) -> Result<Vec<Task>> {
    let mut tasks: Vec<Task> = Vec::new();
    for path in paths {
        for file in if path.is_dir() { files_in(&path)? } else { vec![path] } {
            let task = Task::parse(&file, &read_text(&file)?)?;
            let is_new = tasks.iter().all(|other| other.name != task.name);
            ensure!(is_new, "two tasks are named {}; rename {}", task.name, file.display());
            tasks.push(task);
        }
    }
    Ok(tasks)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".toml") && !name.starts_with('.') {
            files.push(entry.path());
        }
    }
    ensure!(!files.is_empty(), "{} holds no .toml file; name a folder of tasks", folder.display());
    files.sort();
    Ok(files)
}

impl Task {
    fn parse(path: &Path, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let explain = |error| anyhow!("{}. CONTRIBUTING.md describes the format.", toml_fault(path, text, &error));
        // A newer version may have fields that this one would call mistakes.
        let Header { version } = toml::from_str(text).map_err(explain)?;
        ensure!(version <= VERSION, "{} has version {version}, from a newer space; update space", path.display());
        let mut task: Self = toml::from_str(text).map_err(explain)?;
        task.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        task.validate().with_context(|| path.display().to_string())?;
        Ok(task)
    }

    /// Puts the package's files under the task's own, and plants the changes. This may download the package.
    pub fn add_package(&mut self, context: &crate::cli::context::Context) -> Result<()> {
        if let Some(package) = self.package.take() {
            for (path, text) in package.files(context)? {
                check_path(&path)?;
                self.files.entry(path).or_insert(text);
            }
        }
        for (path, old, new) in std::mem::take(&mut self.plant) {
            let text = self.files.get_mut(&path).with_context(|| format!("there is no {path}; correct `plant`"))?;
            let count = text.matches(&old).count();
            ensure!(count == 1, "{path} holds {old:?} {count} times; give `plant` a text that it holds once");
            *text = text.replacen(&old, &new, 1);
        }
        Ok(())
    }

    fn validate(&self) -> Result<()> {
        let ((Some(check), None) | (None, Some(check))) = (&self.verify, &self.answer) else {
            bail!("give the task either `verify` or `answer`");
        };
        for (field, text) in [("prompt", &self.prompt), ("check", check)] {
            ensure!(!text.trim().is_empty(), "the {field} is empty; write one");
            ensure!(text.len() <= MAX_ARGUMENT, "the {field} is over the limit of 100 kB; shorten it");
        }
        self.package.iter().try_for_each(Package::validate)?;
        self.files.keys().chain(self.uncommitted.keys()).try_for_each(|path| check_path(path))
    }
}

fn check_path(path: &str) -> Result<()> {
    let is_plain = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    ensure!(
        !path.is_empty() && Path::new(path).components().all(is_plain),
        "{path:?} is no file of the project; use a relative path without `.`, `..` or `.git` as a part"
    );
    Ok(())
}
