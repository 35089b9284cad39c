//! The one definition of a secret: which files, which variables and which text.
//!
//! The file tools, the sandbox, git and the conversation all ask here. A secret file is kept from whatever runs unasked,
//! and a secret's text is masked on its way to a model or a log.

mod git;
mod mask;
mod names;
mod shapes;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::SystemTime;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::store::{Config, Env, Patterns, Places, Survey, any_glob, decode_text};
use crate::sync::Locked;
pub use git::{Tracking, excludes_with, write_index_without};
use mask::Masks;
pub use mask::placeholders;

/// The values of a larger secret file aren't learnt.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// A shorter line of a file that a rule denies could be anybody's.
const MIN_LINE_BYTES: usize = 12;

pub struct Secrets {
    env: Env,
    places: Places,
    config: Config,
    denied: Patterns,
    credentials: OnceLock<Credentials>,
    survey: Survey,
    state: Mutex<State>,
}

struct Credentials {
    all: Vec<PathBuf>,
    /// The credentials in the project, relative to its root.
    inside: Vec<PathBuf>,
}

#[derive(Default)]
struct State {
    masks: Masks,
    learnt: HashMap<PathBuf, (u64, Option<SystemTime>)>,
    /// The names that each secret file sets.
    names: HashMap<PathBuf, BTreeSet<String>>,
    /// The secrets that were put back in a placeholder's place.
    restored: BTreeSet<String>,
}

/// Masks with what was known when it was made.
pub struct Masker<'a> {
    secrets: &'a Secrets,
    state: MutexGuard<'a, State>,
}

impl Secrets {
    /// Does no I/O.
    pub fn new(env: &Env, places: &Places, config: &Config) -> Result<Self> {
        let hidden = config.sandbox.hidden.iter().filter_map(|text| places.expand(text, env));
        let hidden = hidden.filter(|path| path.starts_with(&places.root)).map(|path| path.display().to_string());
        let denied = Patterns::new(&Vec::from_iter(config.deny.secrets.iter().cloned().chain(hidden)), places)?;
        Ok(Self {
            env: env.clone(),
            places: places.clone(),
            config: config.clone(),
            denied,
            credentials: OnceLock::new(),
            survey: Survey::default(),
            state: Mutex::default(),
        })
    }

    /// Whether the file holds keys or tokens, by its name, its place or a rule. A relative path is the project's.
    pub fn is_secret(&self, path: &Path) -> bool {
        let path = self.relative(path);
        names::is_secret_file(path) || self.denied.matches(path, false) || self.is_credential(path)
    }

    /// Whether `deny.secrets` or `sandbox.hidden` closes it even to an approved command.
    pub fn is_denied(&self, path: &Path) -> bool {
        self.has_denied() && self.denied.matches(self.relative(path), self.places.root.join(path).is_dir())
    }

    pub fn has_denied(&self) -> bool {
        !self.denied.is_empty()
    }

    pub fn is_secret_variable(&self, name: &str, value: &str) -> bool {
        names::is_secret_name(name) || self.is_an_endpoints_key(name) || shapes_in(name, value).next().is_some()
    }

    pub fn is_an_endpoints_key(&self, variable: &str) -> bool {
        self.config.is_an_endpoints_key(variable)
    }

    /// The user's logins and space's own folders, which no command may read. They are canonical.
    pub fn credentials(&self) -> Vec<PathBuf> {
        let existing = self.find_credentials().all.iter().filter_map(|path| dunce::canonicalize(path).ok());
        existing.filter(|path| !self.places.root.starts_with(path) && (path.is_dir() || path.is_file())).collect()
    }

    /// The project's secret files and folders, relative to its root, and whether it was too large to find them all.
    pub fn in_project(&self) -> (Vec<PathBuf>, bool) {
        let found = self.survey.find(&self.places, |path, is_folder| match is_folder {
            true => names::is_secret_folder(path) || self.denied.matches(path, true) || self.is_credential(path),
            false => self.is_secret(path),
        });
        (found.paths, found.is_partial)
    }

    /// The same files and folders, each with how git sees it.
    pub fn with_tracking(&self) -> Vec<(PathBuf, Tracking)> {
        git::with_tracking(&self.places.root, self.in_project().0)
    }

    /// Whether the path lies where secret files are searched for: in the project or an added folder.
    pub fn watches(&self, absolute: &Path) -> bool {
        absolute.starts_with(&self.places.root) || self.places.added.hold(absolute)
    }

    /// False in a project that is too large to search for secret files.
    pub fn finds_all(&self) -> bool {
        !self.in_project().1
    }

    /// Whether a command's output speaks of the secret file, or of a name that it sets.
    pub fn is_missed(&self, file: &Path, output: &str) -> bool {
        let is_word = |word: &str| {
            let is_apart = |next: Option<char>| next.is_none_or(|c| !c.is_alphanumeric() && c != '_');
            let mut places = output.match_indices(word).map(|(at, _)| (&output[..at], &output[at + word.len()..]));
            places.any(|(before, after)| is_apart(before.chars().next_back()) && is_apart(after.chars().next()))
        };
        let masker = self.masker();
        let mut names = masker.state.names.get(self.relative(file)).into_iter().flatten();
        is_word(&file.file_name().unwrap_or_default().to_string_lossy()) || names.any(|name| is_word(name))
    }

    /// For a key that came from elsewhere than the environment.
    pub fn know(&self, secret: &str) {
        self.state.locked().masks.know(secret, 0);
    }

    /// Leaves the secrets in this text unmasked from now on, since the user typed it.
    pub fn release(&self, text: &str) {
        self.masker().state.masks.release(text);
    }

    pub fn mask(&self, text: &str) -> String {
        self.masker().mask(text)
    }

    pub fn mask_value(&self, value: &Value) -> Value {
        let mut masker = self.masker();
        map_strings(value, &mut |text| masker.mask(text))
    }

    pub fn restore_value(&self, value: &Value) -> Value {
        map_strings(value, &mut |text| self.restore(text).into_owned())
    }

    /// Learns the values in the environment and in the project's secret files, as they are now.
    pub fn masker(&self) -> Masker<'_> {
        let mut state = self.state.locked();
        if state.masks.salt.is_empty() {
            state.masks.salt = format!("{:?}", self.places.root.metadata().and_then(|root| root.created()).ok());
            for (name, value) in self.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str())) {
                let is_named = names::is_secret_name(name) || self.config.is_an_endpoints_key(name);
                if is_named && shapes::is_distinctive(value) && !value.starts_with('/') {
                    state.masks.know(value.trim(), 0);
                }
                shapes_in(name, value).filter(|it| shapes::is_distinctive(it)).for_each(|it| state.masks.know(&it, 0));
            }
        }
        for path in self.in_project().0 {
            self.learn(path, &mut state);
        }
        Masker { secrets: self, state }
    }

    fn learn(&self, path: PathBuf, state: &mut State) {
        let absolute = self.places.root.join(&path);
        let Some(file) = absolute.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES) else {
            return;
        };
        let stamp = (file.len(), file.modified().ok());
        if state.learnt.insert(path.clone(), stamp) == Some(stamp) {
            return;
        }
        let (text, is_denied) = (decode_text(&std::fs::read(absolute).unwrap_or_default()), self.is_denied(&path));
        for span in shapes::find(&text).into_iter().filter(|span| shapes::is_distinctive(&text[span.clone()])) {
            state.masks.know(&text[span], 0);
        }
        for line in text.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_BYTES) {
            if is_denied || !line.contains([' ', '=', ':']) && shapes::is_random(line) {
                state.masks.know(line, 0);
            }
        }
        let is_variable = |name: &&str| name.len() > 5 && !name.contains(char::is_lowercase);
        let names = shapes::settings(&text).map(|setting| setting.name).filter(is_variable).map(str::to_owned);
        state.names.insert(path.clone(), names.collect());
        shapes::settings(&text).for_each(|setting| state.masks.know_setting(setting));
        if !is_denied && any_glob(&self.config.allow.secrets, &path.to_string_lossy()) {
            state.masks.release(&text);
        }
    }

    /// The text with each known placeholder's secret back in its place.
    pub fn restore<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let (state, mut restored) = (&mut *self.state.locked(), Cow::from(text));
        for placeholder in BTreeSet::from_iter(placeholders(text)) {
            if let Some(secret) = state.masks.secret_of(placeholder) {
                restored = restored.replace(placeholder, secret).into();
                state.restored.insert(secret.into());
            }
        }
        restored
    }

    /// Whether [`Self::check_write`] has any use for this text.
    pub fn bears_on_writes(&self, text: &str) -> bool {
        placeholders(text).next().is_some() || self.state.locked().restored.iter().any(|secret| text.contains(secret))
    }

    /// Refuses a write that would put a placeholder into a file, or a restored secret into one that is not secret.
    /// `held` is the text of the files that the change replaces.
    pub fn check_write(&self, path: &Path, text: &str, held: &str) -> Result<()> {
        let name = path.display();
        if let Some(unknown) = placeholders(text).find(|placeholder| !held.contains(placeholder)) {
            bail!("{unknown} would be written to {name} in place of a secret. Read the file again, and copy from that");
        }
        let is_new = |secret: &String| text.contains(secret) && !held.contains(secret);
        if self.state.locked().restored.iter().any(is_new) && !self.is_secret(path) {
            bail!("that would copy a masked secret into {name}. Write an example value, or the variable's name");
        }
        Ok(())
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.places.root).unwrap_or(path)
    }

    fn is_credential(&self, path: &Path) -> bool {
        let Credentials { all, inside } = self.find_credentials();
        let places = if path.is_absolute() { all } else { inside };
        places.iter().any(|place| path.starts_with(place))
    }

    fn find_credentials(&self) -> &Credentials {
        self.credentials.get_or_init(|| {
            let home = dunce::canonicalize(&self.places.home).unwrap_or_else(|_| self.places.home.clone());
            let expand = |text: &str| self.places.expand(text, &self.env);
            // Elsewhere, a rule's leading slash stands for the project's root.
            let denied = self.config.deny.secrets.iter().filter_map(|text| expand(text));
            let denied = denied.filter(|path| path.starts_with(&self.places.home));
            let chosen = self.config.sandbox.hidden.iter().filter_map(|text| expand(text)).chain(denied);
            let chosen = chosen.filter(|path| !path.starts_with(&self.places.root));
            let listed = (names::CREDENTIALS.iter().filter_map(|text| expand(text)))
                .chain(
                    names::MAYBE_CREDENTIALS.iter().filter_map(|text| expand(text)).filter(|it| names::holds_login(it)),
                )
                .chain([self.places.data.clone(), self.places.config.clone()])
                .chain(chosen);
            let real =
                |path: PathBuf| path.strip_prefix(&self.places.home).map_or(path.clone(), |rest| home.join(rest));
            let all: Vec<_> = listed.map(real).filter(|path| !self.places.root.starts_with(path)).collect();
            let inside = all.iter().filter_map(|path| path.strip_prefix(&self.places.root).ok()).map(Into::into);
            Credentials { inside: inside.collect(), all }
        })
    }
}

impl Masker<'_> {
    pub fn mask(&mut self, text: &str) -> String {
        let is_withheld = |path: &Path| self.secrets.is_secret(path);
        self.state.masks.mask(text, shapes::in_git_output(text, is_withheld))
    }
}

/// The secrets in a variable's value. A host may have a login before it, without being a URL.
fn shapes_in(name: &str, value: &str) -> impl Iterator<Item = String> {
    let text = if name.ends_with("HOST") { format!("://{value}") } else { value.to_owned() };
    shapes::find(&text).into_iter().map(move |span| text[span].to_owned())
}

/// The value with `change` applied to each of its strings.
fn map_strings(value: &Value, change: &mut impl FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, it)| (name.clone(), map_strings(it, change))).collect(),
        other => other.clone(),
    }
}
