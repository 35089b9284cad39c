//! What a command that runs unasked sees of the machine: the system, the project, and the toolchains with their caches.

use std::path::{Path, PathBuf};

use super::environment::Variables;
use super::paths::{existing, outermost};
use crate::secrets::Secrets;
use crate::store::{Config, Env, Places};

/// The top folders that hold no user's files. `lib` stands for `lib64` and the like too.
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "bin", "dev", "etc", "gnu", "lib", "nix", "opt", "proc", "sbin", "snap", "sys", "usr", "Applications", "Library",
    "System", "private",
];

/// Compilers, runtimes and their settings. More are found by way of `PATH`.
#[rustfmt::skip]
const TOOLCHAINS: &[&str] = &[
    "~/.gitconfig", "~/.gitignore", "~/.gitattributes", "$XDG_CONFIG_HOME/git", "~/.editorconfig", "~/.tool-versions",
    "~/.asdf", "$ASDF_DATA_DIR", "$XDG_DATA_HOME/mise", "$XDG_CONFIG_HOME/mise", "~/.local/state/mise",
    "~/.nix-profile", "~/.local/state/nix", "/run/current-system", "~/.rustup", "$RUSTUP_HOME", "~/.rustfmt.toml",
    "$XDG_CONFIG_HOME/rustfmt", "~/.pyenv", "$PYENV_ROOT", "~/.python-version", "~/.local/lib", "~/Library/Python",
    "$XDG_DATA_HOME/uv/python", "$XDG_DATA_HOME/uv/tools", "$XDG_DATA_HOME/pipx", "~/.local/pipx", "$CONDA_PREFIX",
    "$XDG_DATA_HOME/virtualenvs", "$XDG_DATA_HOME/pypoetry", "$XDG_DATA_HOME/hatch", "$XDG_CONFIG_HOME/ruff",
    "$XDG_CONFIG_HOME/pypoetry/config.toml", "~/.nvm", "$NVM_DIR", "~/.volta", "$XDG_DATA_HOME/fnm", "~/.npmrc",
    "~/.yarnrc.yml", "$XDG_CACHE_HOME/ms-playwright", "$XDG_CACHE_HOME/puppeteer", "$XDG_CACHE_HOME/Cypress",
    "$GOROOT", "$XDG_CONFIG_HOME/go/env", "~/Library/Application Support/go/env", "$JAVA_HOME", "~/.sdkman",
    "~/.luarocks", "~/.rbenv", "~/.gem",
];

/// With each, whether what checks add to it is worth keeping for the project's next check.
#[rustfmt::skip]
const CACHES: &[(&str, bool)] = &[
    ("$GOCACHE", true), ("$XDG_CACHE_HOME/go-build", true), ("~/Library/Caches/go-build", true), ("~/.ccache", true),
    ("$XDG_CACHE_HOME/golangci-lint", true), ("$XDG_CACHE_HOME/ccache", true), ("$XDG_CACHE_HOME/sccache", true),
    ("$CARGO_TARGET_DIR", true), ("$CARGO_HOME", false), ("$GOPATH/pkg", false), ("$GOMODCACHE", false),
    ("$UV_CACHE_DIR", false), ("$XDG_CACHE_HOME/uv", false), ("$XDG_CACHE_HOME/pypoetry", false),
    ("~/Library/Caches/pypoetry", false), ("$XDG_CACHE_HOME/pyright-python", false), ("~/.npm/_cacache", false),
    ("~/.npm/_npx", false), ("$XDG_CACHE_HOME/node", false), ("~/.yarn", false), ("$XDG_DATA_HOME/pnpm", false),
    ("~/.bun", false), ("$XDG_CACHE_HOME/deno", false),
];

/// Each holds a list of folders with code to load.
const SEARCH_PATHS: &[&str] = &["PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"];
/// Links that are followed in one folder on `PATH`.
const MAX_LINKS: usize = 200;

#[derive(Clone, Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct View {
    /// Canonical. Nothing in them is seen, but for `visible` and the project.
    pub private: Vec<PathBuf>,
    /// Each by the name that programs use, and by its real one.
    pub visible: Vec<PathBuf>,
    /// The visible folders that builds write. Canonical.
    pub caches: Vec<(PathBuf, bool)>,
    /// Secret files at the top of a visible folder.
    pub secrets: Vec<PathBuf>,
}

impl View {
    /// `variables` are the command's, which may name the project's virtualenv.
    pub fn new(env: &Env, places: &Places, config: &Config, secrets: &Secrets, variables: &Variables) -> Self {
        let home = dunce::canonicalize(&places.home).unwrap_or_else(|_| places.home.clone());
        let tops = Path::new("/").read_dir().into_iter().flatten().flatten();
        let tops = tops.filter(|top| top.file_type().is_ok_and(|kind| kind.is_dir()));
        let is_system = |name: &str| SYSTEM.contains(&if name.starts_with("lib") { "lib" } else { name });
        let tops = tops.filter(|top| !is_system(&top.file_name().to_string_lossy())).map(|top| top.path());
        let mut view = Self { private: tops.chain(home.parent().map(|_| home.clone())).collect(), ..Self::default() };
        view.private.retain(|folder| !folder.starts_with(&places.root));

        let expand = |text: &str| places.expand(text, env);
        let list = |name: &str| {
            let folders = variables.get(std::ffi::OsStr::new(name)).map(std::env::split_paths).into_iter().flatten();
            Vec::from_iter(folders.filter(|folder| folder.is_absolute()))
        };
        let mut programs = list("PATH");
        programs.extend(list("VIRTUAL_ENV").iter().map(|folder| folder.join("bin")));
        let linked = programs.iter().filter(|folder| !view.shows(folder)).flat_map(|folder| linked_folders(folder));
        let linked = Vec::from_iter(linked);
        let mut named = Vec::from_iter(programs.iter().chain(&linked).map(|folder| installation(folder)));
        named.extend(TOOLCHAINS.iter().chain(CACHES.iter().map(|cache| &cache.0)).filter_map(|text| expand(text)));
        named.extend(config.sandbox.writable.iter().filter_map(|text| expand(text)));
        named.extend(places.added.all());
        named.extend(SEARCH_PATHS.iter().flat_map(|name| list(name)).chain(files_of_git(places)));
        for path in named {
            // A variable that names the home folder, or more, is not naming a toolchain.
            let Some(real) =
                dunce::canonicalize(&path).ok().filter(|real| !home.starts_with(real) || places.added.hold(real))
            else {
                continue;
            };
            view.visible.extend(path.strip_prefix(&places.home).map(|rest| home.join(rest)));
            view.visible.extend([path, real]);
        }
        let covered = view.visible.iter().filter(|path| !path.starts_with(&places.root) && view.is_private(path));
        view.visible = outermost(covered.cloned().collect());

        let chosen = config.sandbox.writable.iter().map(|text| (text.as_str(), false));
        for (text, lasts) in CACHES.iter().copied().chain(chosen) {
            let folder = expand(text).and_then(|path| dunce::canonicalize(path).ok()).filter(|path| path.is_dir());
            let overlaps = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
            let is_apart = |folder: &PathBuf| {
                let mut others = view.caches.iter().map(|cache| &cache.0).chain([&places.root]);
                !home.starts_with(folder) && !others.any(|other| overlaps(folder, other))
            };
            let cache = folder.filter(is_apart).map(|folder| (folder, lasts));
            view.caches.extend(cache);
        }
        let entries = view.visible.iter().flat_map(|folder| folder.read_dir()).flatten().flatten().map(|it| it.path());
        view.secrets = existing(&Vec::from_iter(entries.filter(|path| secrets.is_secret(path) && path.is_file())));
        view
    }

    fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|folder| path.starts_with(folder))
    }

    /// For a path outside the project.
    pub fn shows(&self, path: &Path) -> bool {
        !self.is_private(path) || self.visible.iter().any(|folder| path.starts_with(folder))
    }
}

/// The whole toolchain that a folder of programs is part of, but never somebody's project or `~/.local`.
fn installation(programs: &Path) -> PathBuf {
    let is_toolchain = |top: &&Path| {
        let is_own_folder = top.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let has_libraries = || ["lib", "libexec", "pkg/tool"].iter().any(|name| top.join(name).is_dir());
        !top.ends_with(".local") && (is_own_folder || has_libraries() && !top.join(".git").exists())
    };
    let is_part = ["bin", "shims", "condabin"].iter().any(|name| programs.ends_with(name));
    programs.parent().filter(|_| is_part).filter(is_toolchain).unwrap_or(programs).to_owned()
}

/// Where the links in a folder of programs lead, as a virtualenv's `python` does.
fn linked_folders(programs: &Path) -> Vec<PathBuf> {
    let entries = programs.read_dir().into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).take(MAX_LINKS);
    let targets = links.filter_map(|link| dunce::canonicalize(link.path()).ok());
    outermost(targets.filter_map(|target| Some(target.parent().filter(|it| it.ends_with("bin"))?.to_owned())).collect())
}

/// The further files that git's settings name, without which it would give other answers.
fn files_of_git(places: &Places) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let Ok(settings) = git2::Config::open(&places.home.join(".gitconfig")) else { return files };
    let names = r"^(include(if\..*)?\.path|core\.(excludes|attributes)file)$";
    let _ = settings.entries(Some(names)).and_then(|entries| {
        entries.for_each(|entry| {
            let value = String::from_utf8_lossy(if entry.has_value() { entry.value_bytes() } else { b"" });
            files.push(places.home.join(value.trim_start_matches("~/")));
        })
    });
    files
}
