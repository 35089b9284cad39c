//! The text of modules and libraries: compiled in, or read from a folder laid out like `lua/`.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Kind, SKILL_FILE};
use crate::assets::LUA;
use crate::store::{hex_digest, read_text_with};
use crate::text::stem;

const MAX_LIB_DEPTH: usize = 8;
const MAX_FILES_A_FOLDER: usize = 10_000;
/// The name under which a listing holds the error of a whole folder. No module can have it.
pub const UNKNOWN: &str = ".";
/// The coarsest clock of a file system. Within it, a second save could leave the same stamp as the first.
const CLOCK_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// As errors show it.
    pub path: String,
    pub text: Arc<str>,
}

impl Source {
    /// A file of `lua/`, by its path there.
    pub fn built_in(path: &str) -> Option<Self> {
        Some(Self { path: path.into(), text: LUA.text(path)?.into() })
    }

    pub fn built_in_module(kind: Kind, name: &str) -> Option<Self> {
        let is_a_name = !name.contains(['/', '\\']) && module_name(kind, &format!("{name}.lua")).is_some();
        let mut paths = ["lua", "md"].into_iter().map(|extension| format!("{}/{name}.{extension}", kind.folder()));
        paths.find_map(|path| Self::built_in(&path)).filter(|_| is_a_name)
    }

    pub fn built_in_names(kind: Kind) -> impl Iterator<Item = String> {
        LUA.paths().into_iter().filter_map(move |path| {
            Some(module_name(kind, path.strip_prefix(kind.folder())?.strip_prefix('/')?)?.to_owned())
        })
    }

    /// By the names that `require` takes.
    pub fn built_in_libraries() -> impl Iterator<Item = String> {
        LUA.paths()
            .into_iter()
            .filter_map(|path| Some(path.strip_prefix("lib/")?.strip_suffix(".lua")?.replace('/', ".")))
    }

    pub fn is_markdown(&self) -> bool {
        stem(&self.path, ".md").is_some()
    }

    /// The line that an error about a declared field most likely concerns.
    pub fn line_of(&self, field: &str) -> usize {
        let lines = || self.text.lines().enumerate();
        let outermost = lines().filter(|(_, line)| line.starts_with(field)).last();
        outermost.or_else(|| lines().find(|(_, line)| line.contains(field))).map_or(1, |(index, _)| index + 1)
    }
}

/// Libraries by the name that `require` takes. The built-in ones stand behind them.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Libs(pub BTreeMap<String, Source>);

impl Libs {
    pub fn find(&self, name: &str) -> Option<Source> {
        let name = name.replace('/', ".");
        let own = self.0.get(&name).or_else(|| self.0.get(&format!("{name}.init")));
        own.cloned().or_else(|| Source::built_in(&format!("lib/{}.lua", name.replace('.', "/"))))
    }

    /// Changes with anything that `find` can give.
    pub fn digest(&self) -> String {
        let own = self.0.iter().map(|(name, source)| format!("{name}\0{}\0", source.text));
        // A debug build reads the built-in libraries from disk, so the program alone doesn't vouch for them.
        let on_disk = (!LUA.is_embedded()).then(|| LUA.under("lib/")).into_iter().flatten();
        hex_digest(own.chain(on_disk.map(|(_, text)| text.into_owned())).collect::<String>().as_bytes())
    }
}

/// What one folder holds. A file that can't be read has the reason in place of its text.
#[derive(Clone, Default)]
pub struct ModuleFiles {
    pub modules: BTreeMap<(Kind, String), Result<Source, String>>,
    pub libs: BTreeMap<String, Result<Source, String>>,
}

impl ModuleFiles {
    pub fn read(folder: &Path) -> Self {
        Self::reread(folder, &mut Texts::default())
    }

    /// Of files that are in memory, by their paths in `folder`.
    pub fn of(folder: &Path, files: &BTreeMap<String, Arc<str>>) -> Self {
        let mut listing = Self::default();
        for (path, text) in files.iter().filter(|(path, _)| stem(path, "_test.lua").is_none()) {
            let source = Ok(Source { path: folder.join(path).display().to_string(), text: text.clone() });
            let Some((top, file)) = path.split_once('/') else { continue };
            match Kind::all().find(|kind| kind.folder() == top) {
                Some(kind) => listing.modules.extend(module_name(kind, file).map(|name| ((kind, name.into()), source))),
                None if top == "lib" => {
                    listing.libs.extend(stem(file, ".lua").map(|name| (name.replace('/', "."), source)));
                }
                None => {}
            }
        }
        listing
    }

    pub fn reread(folder: &Path, texts: &mut Texts) -> Self {
        let mut listing = Self::default();
        if !folder.is_dir() {
            return listing;
        }
        for kind in Kind::all() {
            listing.read_modules(kind, &folder.join(kind.folder()), texts);
        }
        listing.read_libs(&folder.join("lib"), "", 0, texts);
        listing
    }

    /// Of folders that hold only skills. A later one replaces an earlier one's.
    pub fn of_skills(folders: &[PathBuf], texts: &mut Texts) -> Self {
        let mut listing = Self::default();
        for folder in folders {
            listing.read_modules(Kind::Skill, folder, texts);
        }
        listing
    }

    /// With the modules of `other` that it has none of the same name for.
    pub fn or(mut self, other: Self) -> Self {
        for (key, source) in other.modules {
            self.modules.entry(key).or_insert(source);
        }
        self
    }

    fn read_modules(&mut self, kind: Kind, folder: &Path, texts: &mut Texts) {
        let file_of = |entry: &str| if kind == Kind::Skill { format!("{entry}/{SKILL_FILE}") } else { entry.into() };
        let is_there = |file: &String| kind != Kind::Skill || folder.join(file).symlink_metadata().is_ok();
        // Sorted, so that of `x.lua` and `x.md` the same one always wins.
        match file_names(folder, |entry| module_name(kind, &file_of(entry)).is_some()) {
            Ok(entries) => {
                for file in entries.iter().map(|entry| file_of(entry)).filter(is_there) {
                    let source = texts.read(&folder.join(&file));
                    self.modules.extend(module_name(kind, &file).map(|name| ((kind, name.into()), source)));
                }
            }
            Err(why) => drop(self.modules.insert((kind, UNKNOWN.into()), Err(why))),
        }
    }

    fn read_libs(&mut self, folder: &Path, prefix: &str, depth: usize, texts: &mut Texts) {
        let is_wanted = |file: &str| !file.starts_with('.') && stem(file, "_test.lua").is_none();
        let files = match file_names(folder, is_wanted) {
            Ok(_) if depth > MAX_LIB_DEPTH => Err(format!("{} is over {MAX_LIB_DEPTH} folders deep", folder.display())),
            files => files,
        };
        let files = files.map_err(|why| self.libs.insert(format!("{prefix}{UNKNOWN}"), Err(why))).unwrap_or_default();
        for file in &files {
            let path = folder.join(file);
            if let Some(name) = stem(file, ".lua") {
                self.libs.insert(format!("{prefix}{name}"), texts.read(&path));
            } else if path.is_dir() {
                self.read_libs(&path, &format!("{prefix}{file}."), depth + 1, texts);
            }
        }
    }
}

/// A folder that is there and can't be read whole is an error, since it may hold a guard.
fn file_names(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>, String> {
    let entries = match std::fs::read_dir(folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound && !folder.is_symlink() => return Ok(Vec::new()),
        Err(error) if error.kind() == ErrorKind::NotADirectory => return Ok(Vec::new()),
        Err(error) => return Err(format!("cannot list {}: {error}", folder.display())),
    };
    let mut names = Vec::from_iter(entries.filter(|name| is_wanted(name)).take(MAX_FILES_A_FOLDER + 1));
    if names.len() > MAX_FILES_A_FOLDER {
        return Err(format!("{} has over {MAX_FILES_A_FOLDER} modules; move some out", folder.display()));
    }
    names.sort();
    Ok(names)
}

/// `file` is a path in the kind's folder.
fn module_name(kind: Kind, file: &str) -> Option<&str> {
    let name = match kind {
        Kind::Skill => file.strip_suffix(SKILL_FILE)?.strip_suffix('/')?,
        _ => stem(file, ".lua").or_else(|| stem(file, ".md").filter(|_| kind.may_be_text()))?,
    };
    let is_plain = !name.is_empty() && !name.starts_with(['.', '_']) && !name.contains('/');
    (is_plain && stem(file, "_test.lua").is_none()).then_some(name)
}

/// The files read so far, so that one that hasn't changed costs a `stat`.
#[derive(Default)]
pub struct Texts(HashMap<OsString, (Stamp, Source)>);

/// A file's size, its identity, and the time of its last change.
type Stamp = (u64, (u64, u64), SystemTime);

impl Texts {
    fn read(&mut self, path: &Path) -> Result<Source, String> {
        let metadata = path.metadata();
        let stamp = metadata.as_ref().ok().and_then(stamp);
        if let Some((_, source)) = self.0.get(path.as_os_str()).filter(|(known, _)| Some(*known) == stamp) {
            return Ok(source.clone());
        }
        let settled = stamp.filter(|(.., changed)| changed.elapsed().is_ok_and(|age| age > CLOCK_TICK));
        let text = read_text_with(path, metadata).map_err(|error| format!("{error:#}"))?;
        let source = Source { path: path.display().to_string(), text: text.into() };
        self.0.extend(settled.map(|stamp| (path.into(), (stamp, source.clone()))));
        Ok(source)
    }
}

/// Takes the inode's time, which `cp -p` and `touch` can't set back.
#[cfg(unix)]
fn stamp(file: &Metadata) -> Option<Stamp> {
    use std::os::unix::fs::MetadataExt;
    let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    Some((file.len(), (file.dev(), file.ino()), SystemTime::UNIX_EPOCH.checked_add(changed)?))
}

#[cfg(not(unix))]
fn stamp(_: &Metadata) -> Option<Stamp> {
    None
}
