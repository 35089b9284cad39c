//! What a sandboxed command may touch, as plain lists of paths that each platform enforces in its own way.

use std::fs;
use std::path::{Path, PathBuf};

use super::layers::Layer;
use super::paths::{existing, outermost};
use super::protected;
use super::request::{ProjectCopy, Request};
use super::toolchains::View;
use crate::secrets::{Secrets, Tracking};
use crate::store::{Config, Env, Places, create_private_dir};

/// Writable. A missing folder is made when its program is installed, since a command could not make it.
#[rustfmt::skip]
const CACHES: &[(&str, Option<&str>)] = &[
    ("$XDG_CACHE_HOME", Some("sh")), ("$XDG_CACHE_HOME/go-build", Some("go")), ("~/Library/Caches", None),
    ("~/.ccache", None), ("$CCACHE_DIR", Some("ccache")),
    ("$CARGO_HOME/registry", Some("cargo")), ("$CARGO_HOME/git", Some("cargo")), ("$CARGO_HOME/.package-cache", None),
    ("$CARGO_HOME/.package-cache-mutate", None), ("$CARGO_TARGET_DIR", Some("cargo")), ("$SCCACHE_DIR", None),
    ("~/.npm", Some("npm")), ("$npm_config_cache", Some("npm")), ("~/.yarn/berry/cache", None),
    ("$XDG_DATA_HOME/pnpm/store", None), ("~/.bun/install/cache", None), ("$PIP_CACHE_DIR", None),
    ("$UV_CACHE_DIR", Some("uv")), ("$GOPATH/pkg", Some("go")), ("$GOMODCACHE", Some("go")), ("$GOCACHE", Some("go")),
    ("~/.m2/repository", None), ("~/.gradle/caches", None), ("~/.gradle/daemon", None), ("~/.gradle/native", None),
    ("~/.gradle/.tmp", None), ("~/.nuget/packages", None),
];

/// Folders in the user's cache whose contents later run outside the sandbox.
#[rustfmt::skip]
const CACHED_PROGRAMS: &[&str] = &[
    "pre-commit", "ms-playwright", "puppeteer", "Cypress", "node/corepack", "nvim", "oh-my-zsh", "zsh", "fish",
    "gitstatus", "antidote", "yay", "paru", "JetBrains", "Homebrew", "ccache/ccache.conf",
];

/// How much of the policy this machine can enforce. The texts are for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protection {
    Full,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Partial(String),
    None(String),
}

/// The lists that stay the same from one command to the next.
pub struct Layout {
    writable: Vec<PathBuf>,
    programs: Vec<PathBuf>,
}

impl Layout {
    pub fn find(env: &Env, places: &Places, config: &Config) -> Self {
        let path = |text: &str| places.expand(text, env);
        let mut writable = Vec::new();
        for (cache, program) in CACHES {
            // A variable that names the home folder, or more, is not naming a cache.
            let Some(cache) = path(cache).filter(|cache| !places.home.starts_with(cache)) else { continue };
            if !cache.exists() && places.home.is_dir() && program.is_some_and(|name| env.which(name).is_some()) {
                let _ = fs::create_dir_all(&cache);
            }
            writable.push(cache);
        }
        writable.extend(config.sandbox.writable.iter().filter_map(|text| path(text)));

        let mut programs = vec![places.config.clone()];
        programs.extend(path("~/.ccache/ccache.conf"));
        if let Some(cache) = path("$XDG_CACHE_HOME") {
            programs.extend(CACHED_PROGRAMS.iter().map(|name| cache.join(name)));
            let entries = fs::read_dir(&cache).into_iter().flatten().flatten().map(|entry| entry.path());
            programs.extend(entries.filter(|file| file.extension().is_some_and(|end| end == "zsh" || end == "sh")));
        }
        let search_path = env.get_os("PATH").map(std::env::split_paths).into_iter().flatten();
        programs.extend(search_path.filter(|folder| folder.is_absolute() && !folder.starts_with(&places.root)));
        let is_chosen =
            |program: &PathBuf| config.sandbox.writable.iter().any(|text| path(text).as_ref() == Some(program));
        programs.retain(|program| *program == places.config || !is_chosen(program));

        // Something that doesn't exist can't be hidden, and a background command would see it appear.
        let _ = create_private_dir(&places.data);
        Self { writable, programs }
    }
}

/// One command's confinement. Every path is absolute.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Policy {
    pub root: PathBuf,
    pub cwd: PathBuf,
    /// Holds `tmp` and `shm`, which are always writable.
    pub scratch: PathBuf,
    /// Existing and canonical, parents first.
    pub writable: Vec<PathBuf>,
    /// Folders that seem writable, while what is written lands elsewhere.
    pub layers: Vec<Layer>,
    /// The project's protected paths, whether they exist or not.
    pub protected: Vec<PathBuf>,
    /// Programs, settings and what `deny.edits` names, which stay read-only in a writable folder.
    pub programs: Vec<PathBuf>,
    /// The user's credentials. Existing and canonical; none lies in another.
    pub hidden: Vec<PathBuf>,
    /// The project's secret files that this command may not read. Existing and canonical.
    pub secrets: Vec<PathBuf>,
    /// git's index, and the file to show in its place.
    pub index: Option<(PathBuf, PathBuf)>,
    /// Set where the command sees only the project, the system and toolchains.
    pub view: Option<View>,
    /// The project's git folders, which may lie outside it.
    pub git_folders: Vec<PathBuf>,
    /// The folders that the user added. Undo doesn't watch them, so commands only read them.
    pub added: Vec<PathBuf>,
    pub network: bool,
    /// A copy that stands in for the project, which is then not writable.
    pub copy: Option<ProjectCopy>,
}

impl Policy {
    /// Nothing is writable yet but the temporary folder and a copy.
    pub fn new(places: &Places, secrets: &Secrets, request: &Request, scratch: PathBuf) -> Self {
        let (root, hidden) = (places.root.clone(), outermost(secrets.credentials()));
        let mut closed = Vec::new();
        if request.unasked {
            // Suites need their committed keys and settings, and could take them from git in any case.
            let is_open = |path: &Path, tracking| {
                tracking == Tracking::Unchanged && !request.read_only && !secrets.is_denied(path)
            };
            let all = secrets.with_tracking().into_iter();
            closed.extend(all.filter(|(path, tracking)| !is_open(path, *tracking)).map(|(path, _)| root.join(path)));
        } else if secrets.has_denied() {
            let all = secrets.in_project().0.into_iter();
            closed.extend(all.filter(|path| secrets.is_denied(path)).map(|path| root.join(path)));
        }
        let mut closed = outermost(existing(&closed));
        closed.retain(|path| !root.starts_with(path) && !hidden.iter().any(|folder| path.starts_with(folder)));
        let copy = request.copy.iter().filter(|_| !request.read_only);
        Self {
            cwd: request.cwd.clone(),
            writable: copy.flat_map(|copy| [copy.folder.clone(), copy.builds.clone()]).collect(),
            git_folders: protected::git_folders(&root),
            added: places.added.all(),
            network: request.network,
            copy: request.copy.clone(),
            secrets: closed,
            scratch,
            hidden,
            root,
            ..Self::default()
        }
    }

    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn may_write(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }

    /// Opens the project and the caches to writing, but for the `protected` and the `locked` paths.
    pub fn allow_writes(&mut self, layout: &Layout, places: &Places, protected: Vec<PathBuf>, locked: Vec<PathBuf>) {
        let mut caches = existing(&layout.writable);
        // A narrow view is not widened by way of a cache that holds other things too.
        if let Some(view) = &self.view {
            caches.retain(|cache| view.shows(cache));
            caches.extend(view.caches.iter().map(|(cache, _)| cache.clone()));
        }
        self.writable = outermost([caches, self.git_folders.clone(), vec![self.root.clone()]].concat());
        self.programs = existing(&layout.programs);
        self.programs.retain(|path| self.writable.iter().any(|folder| path.starts_with(folder)));
        self.programs.retain(|path| !self.root.starts_with(path) || *path == places.config);
        self.programs.extend(locked);
        self.protected = protected;
    }
}
