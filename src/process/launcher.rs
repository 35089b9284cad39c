//! Turns a request into a confined job: its environment, its policy and its layers.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::blocked::Limits;
use super::environment::{self, Variables};
use super::job::Job;
use super::layers::Layers;
use super::platform::{self, Sandbox};
use super::policy::{Layout, Policy, Protection};
use super::protected::{self, Watch};
use super::request::{Program, Request};
use super::scratch::Scratch;
use super::shell::{Invocation, Shell};
use super::toolchains::View;
use crate::secrets::{Secrets, excludes_with, write_index_without};
use crate::store::{Config, Env, Patterns, Places, Survey, write_private};
use crate::sync::Locked;

/// Caches without which their programs refuse to work. Where the real one is closed, a temporary one stands in.
const NEEDED_CACHES: &[&str] = &["GOCACHE", "UV_CACHE_DIR", "npm_config_cache"];
const EXCLUDES: &str = ".space-excludes";

/// Where the layers of checks are kept.
#[derive(Clone, Copy)]
enum LayerStore {
    Data,
    Scratch,
}

/// Whatever is slow to find out or to set up waits for the first command that needs it.
pub struct Launcher {
    pub env: Env,
    pub places: Places,
    pub secrets: Arc<Secrets>,
    /// What `deny.edits` names.
    pub locked: Patterns,
    locked_survey: Survey,
    config: Config,
    sandbox: OnceLock<Sandbox>,
    layer_store: OnceLock<Option<LayerStore>>,
    layout: OnceLock<Layout>,
    scratch: Mutex<Option<Scratch>>,
}

impl Launcher {
    pub fn new(env: &Env, places: &Places, config: &Config, secrets: Arc<Secrets>) -> Result<Self> {
        Ok(Self {
            env: env.clone(),
            places: places.clone(),
            secrets,
            locked: Patterns::new(&config.deny.edits, places)?,
            locked_survey: Survey::default(),
            config: config.clone(),
            sandbox: OnceLock::new(),
            layer_store: OnceLock::new(),
            layout: OnceLock::new(),
            scratch: Mutex::default(),
        })
    }

    pub fn spawn(&self, request: Request) -> Result<Job> {
        let has_layers = request.unasked && !request.read_only;
        self.launch(has_layers.then(|| self.layer_store()).flatten(), request)
    }

    pub fn sandbox(&self) -> &Sandbox {
        self.sandbox.get_or_init(Sandbox::probe)
    }

    /// Whether each command gets a view of the files of its own.
    pub fn has_mounts(&self) -> bool {
        cfg!(target_os = "linux") && self.sandbox().protection() == Protection::Full
    }

    pub fn has_layers(&self) -> bool {
        self.layer_store().is_some()
    }

    pub fn scratch(&self) -> Result<PathBuf> {
        Ok(Scratch::get_or_create(&mut self.scratch.locked(), &self.env)?.path().to_owned())
    }

    pub fn remove_scratch(&self) {
        self.scratch.locked().take();
    }

    pub fn variables(&self, request: &Request) -> Variables {
        environment::for_command(&self.env, &self.config.sandbox.keep_env, &self.secrets, request)
    }

    pub fn shell(&self) -> Result<Shell> {
        let cure = if cfg!(windows) { "Git Bash or PowerShell; install Git for Windows" } else { "bash; install it" };
        Shell::find(&self.env).with_context(|| format!("commands need {cure}"))
    }

    pub fn invocation(&self, request: &Request) -> Result<Invocation> {
        request.program.check()?;
        let mut argv: Vec<_> = match &request.program {
            Program::Shell(line) => return Ok(self.shell()?.invoke(line)),
            Program::Argv(argv) => argv.iter().map(std::ffi::OsString::from).collect(),
        };
        // Left to itself, Windows would miss `npm.cmd`, take WSL's bash, and not look for `bin/tool` in `cwd`.
        if cfg!(windows) {
            let found = match Shell::find(&self.env) {
                Some(Shell::GitBash(bash)) if argv[0] == "bash" => Some(bash),
                _ => self.env.program(&argv[0].to_string_lossy(), &request.cwd),
            };
            argv[0] = found.map_or_else(|| argv[0].clone(), Into::into);
        }
        Ok(Invocation { argv, variable: None })
    }

    /// Not every file system can hold a layer or lie under one, and only a trial tells.
    fn layer_store(&self) -> Option<LayerStore> {
        let works = |layer_store: &LayerStore| {
            let trial = Request::new(Program::Argv(vec!["/bin/sh".into()]), self.places.root.clone());
            let job = self.launch(Some(*layer_store), Request { unasked: true, ..trial });
            job.is_ok_and(|job| job.wait(Duration::from_secs(60), &CancellationToken::new()) && job.code() == Some(0))
        };
        if !self.has_mounts() {
            return None;
        }
        *self.layer_store.get_or_init(|| [LayerStore::Data, LayerStore::Scratch].into_iter().find(works))
    }

    fn launch(&self, layer_store: Option<LayerStore>, request: Request) -> Result<Job> {
        let (Invocation { argv, variable }, root) = (self.invocation(&request)?, &self.places.root);
        let protection = (!request.unconfined).then(|| self.sandbox().protection());
        let mut env = self.variables(&request);
        env.extend(variable);
        let is_kept_out = request.read_only || request.copy.is_some() || layer_store.is_some();
        let protection = protection.filter(|protection| !matches!(protection, Protection::None(_)));
        let protected = if is_kept_out && protection.is_some() { Vec::new() } else { protected::paths(root) };
        let watch = Watch::begin(root, &protected, protection == Some(Protection::Full));
        let Some(protection) = protection else {
            self.leave_out(&request, None, &mut env)?;
            return Job::spawn(platform::unconfined(&argv), env, request, watch, None);
        };
        environment::add_project_programs(&mut env, root, &request);
        let scratch = request.copy.as_ref().map_or_else(|| self.scratch(), |copy| Ok(copy.scratch.clone()))?;
        let layout = self.layout.get_or_init(|| Layout::find(&self.env, &self.places, &self.config));
        let mut policy = Policy::new(&self.places, &self.secrets, &request, scratch);
        if request.unasked {
            self.narrow(&mut policy, &env);
        }
        if !is_kept_out {
            policy.allow_writes(layout, &self.places, protected, self.locked_paths());
        }
        let layers = layer_store.map(|layer_store| self.open_layers(layer_store, &policy)).transpose()?;
        policy.layers = layers.as_ref().map_or_else(Vec::new, |layers| layers.all.clone());
        let launch = self.sandbox().confine(&argv, &policy, &mut env)?;
        let temporary = env.get(std::ffi::OsStr::new("TMPDIR")).map(PathBuf::from);
        if let Some(temporary) = temporary.as_ref().filter(|_| is_kept_out && layers.is_none()) {
            env.extend(NEEDED_CACHES.iter().map(|name| (name.into(), temporary.join(name).into())));
        }
        self.leave_out(&request, temporary, &mut env)?;
        let limits = Limits::new(policy, layers, &self.places, &request, protection);
        Job::spawn(launch, env, request, watch, Some(limits))
    }

    fn narrow(&self, policy: &mut Policy, env: &Variables) {
        let view = View::new(&self.env, &self.places, &self.config, &self.secrets, env);
        if cfg!(target_os = "linux") && !policy.secrets.is_empty() {
            let copy = policy.scratch.join("index");
            // Without the copy, git names the file that it can't read.
            let real = write_index_without(&policy.root, &policy.secrets, &copy).ok().flatten();
            policy.index = real.map(|real| (real, copy));
        }
        policy.hidden.extend(view.secrets.iter().cloned());
        policy.view = Some(view);
    }

    fn open_layers(&self, layer_store: LayerStore, policy: &Policy) -> Result<Layers> {
        let layer_store = match layer_store {
            LayerStore::Data => self.places.project_data(),
            LayerStore::Scratch => self.scratch()?,
        };
        anyhow::ensure!(!layer_store.starts_with(&policy.root), "a layer can't lie in the folder that it covers");
        let mut folders = policy.view.as_ref().map_or_else(Vec::new, |view| view.caches.clone());
        folders.extend(policy.copy.is_none().then(|| (policy.root.clone(), true)));
        Layers::open(&layer_store.join("checks"), &policy.root, &folders)
    }

    fn locked_paths(&self) -> Vec<PathBuf> {
        let (rules, root) = (&self.locked, &self.places.root);
        let found = (!rules.is_empty())
            .then(|| self.locked_survey.find(&self.places, |path, is_folder| rules.matches(path, is_folder)));
        found.unwrap_or_default().paths.iter().map(|path| root.join(path)).collect()
    }

    /// `temporary` is the temporary folder as the command sees it.
    fn leave_out(&self, request: &Request, temporary: Option<PathBuf>, env: &mut Variables) -> Result<()> {
        if request.left_out.is_empty() {
            return Ok(());
        }
        let real = self.scratch()?.join("tmp");
        write_private(&real.join(EXCLUDES), &excludes_with(&self.places, &self.env, &request.left_out))?;
        let count = env.get(std::ffi::OsStr::new("GIT_CONFIG_COUNT")).and_then(|it| it.to_str()?.parse().ok());
        let count: usize = count.unwrap_or(0);
        env.insert(format!("GIT_CONFIG_KEY_{count}").into(), "core.excludesFile".into());
        env.insert(format!("GIT_CONFIG_VALUE_{count}").into(), temporary.unwrap_or(real).join(EXCLUDES).into());
        env.insert("GIT_CONFIG_COUNT".into(), count.saturating_add(1).to_string().into());
        Ok(())
    }
}
