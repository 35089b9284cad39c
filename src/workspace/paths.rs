//! Turns a path from a model or a user into a place inside the project, and knows which places need care.

mod spelling;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::process::hooks_folder;
use crate::secrets::Secrets;
use crate::store::Places;

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

/// A place in the project, which may not exist yet. No folder on the way to it is a link.
#[derive(Clone, Debug)]
pub struct Location {
    pub absolute: PathBuf,
    /// Empty for the root. In an added folder it is absolute.
    pub relative: PathBuf,
    /// Reading it needs approval, by its own name or by the name that it was reached through.
    pub secret: bool,
}

impl Location {
    /// The path as tools show it.
    pub fn name(&self) -> String {
        display(&self.relative)
    }
}

/// A relative path with forward slashes.
pub fn display(relative: &Path) -> String {
    match relative.to_string_lossy() {
        name if name.is_empty() => ".".to_owned(),
        name if cfg!(windows) => name.replace('\\', "/"),
        name => name.into_owned(),
    }
}

/// Where the tools may go: the project and the added folders.
pub struct Bounds {
    pub places: Places,
    pub secrets: Arc<Secrets>,
}

impl Bounds {
    pub fn root(&self) -> &Path {
        &self.places.root
    }

    /// A path in an added folder stays absolute.
    pub fn relative<'a>(&self, absolute: &'a Path) -> &'a Path {
        absolute.strip_prefix(self.root()).unwrap_or(absolute)
    }

    /// Where `path` leads, with every link followed. Fails outside the project.
    pub fn locate(&self, path: impl AsRef<Path>) -> Result<Location> {
        let path = path.as_ref();
        self.confine(path, follow_links(&self.start(path)?)?)
    }

    /// Like [`Self::locate`], but a link at the end stands for itself, as in deleting or moving it.
    pub fn locate_entry(&self, path: impl AsRef<Path>) -> Result<Location> {
        let path = path.as_ref();
        let start = self.start(path)?;
        match (start.parent(), start.file_name()) {
            (Some(folder), Some(name)) => self.confine(path, follow_links(folder)?.join(name)),
            _ => self.locate(path),
        }
    }

    fn is_protected(&self, absolute: &Path, hooks: Option<&PathBuf>) -> bool {
        let relative = self.relative(absolute);
        let is_special = |part: &std::ffi::OsStr| matches!(&*part.to_string_lossy().to_uppercase(), ".GIT" | ".SPACE");
        // These may be links to ordinary-looking folders of the project.
        let linked = [".git", ".git/hooks", ".space"].map(|name| self.root().join(name));
        let mut folders = linked.iter().chain([&self.places.config, &self.places.data]).chain(hooks);
        relative.iter().any(is_special)
            || folders.any(|folder| follow_links(folder).is_ok_and(|real| absolute.starts_with(real)))
    }

    /// Whether a write to any of the paths, which are relative to the root, could change what git or space runs next.
    pub fn any_protected<'a>(&self, mut paths: impl Iterator<Item = &'a PathBuf>) -> bool {
        let hooks = hooks_folder(self.root());
        paths.any(|path| self.is_protected(&self.root().join(path), hooks.as_ref()))
    }

    fn start(&self, path: &Path) -> Result<PathBuf> {
        let bytes = path.as_os_str().as_encoded_bytes();
        ensure!(bytes.len() <= MAX_PATH_BYTES, "the path is longer than {MAX_PATH_BYTES} bytes; send a file's name");
        ensure!(!bytes.contains(&0), "the path holds a NUL character; send a file's name");
        let is_near = !spelling::is_beyond_drives(path) || path.starts_with(self.root());
        ensure!(is_near, "{} is outside the project; use a path relative to the project's root", path.display());
        Ok(match path.strip_prefix("~") {
            Ok(rest) => self.places.home.join(rest),
            Err(_) => self.root().join(path),
        })
    }

    fn confine(&self, given: &Path, absolute: PathBuf) -> Result<Location> {
        let relative = match absolute.strip_prefix(self.root()) {
            Ok(relative) => relative.to_owned(),
            Err(_) if self.places.added.hold(&absolute) => absolute.clone(),
            Err(_) => bail!("{} is outside the project; use a path relative to the project's root", given.display()),
        };
        if cfg!(windows)
            && let Some(why) = relative
                .ancestors()
                .filter_map(Path::file_name)
                .find_map(|name| spelling::windows_objection(&name.to_string_lossy()))
        {
            bail!("a name in {} {why}, so it is not safe on Windows; use another name", given.display());
        }
        let is_stored = data_inside(&self.places).is_some_and(|data| absolute.starts_with(data));
        let secret = is_stored || [given, &relative].iter().any(|it| self.secrets.is_secret(it)) && !absolute.is_dir();
        Ok(Location { absolute, relative, secret })
    }
}

/// space's data folder, where the project contains it, as the home folder does.
pub fn data_inside(places: &Places) -> Option<PathBuf> {
    follow_links(&places.data).ok().filter(|data| data.starts_with(&places.root))
}

/// Like `canonicalize`, but the path need not exist, and neither need a link's target.
fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut pending = path.to_owned();
    'links: for _ in 0..=MAX_LINKS {
        let mut real = PathBuf::new();
        let mut parts = pending.components();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => real.push(part),
            }
            if real.is_symlink() {
                let target = real.read_link().with_context(|| format!("cannot follow the link {}", real.display()))?;
                real.pop();
                pending = real.join(target).join(parts.as_path());
                continue 'links;
            }
        }
        return Ok(if cfg!(any(windows, target_os = "macos")) { spelling::as_on_disk(real) } else { real });
    }
    bail!("{} leads through a loop of links", path.display())
}
