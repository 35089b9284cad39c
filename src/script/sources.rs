//! The text of modules and libraries: compiled in, or read from a folder laid out like `lua/`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::Kind;
use crate::store::read_text;

const MAX_LIB_DEPTH: usize = 8;
const MAX_FILES_A_FOLDER: usize = 10_000;

#[derive(rust_embed::Embed)]
#[folder = "lua"]
#[exclude = "*_test.lua"]
struct BuiltIn;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// As errors show it.
    pub path: String,
    pub text: Arc<str>,
}

impl Source {
    /// A file of `lua/`, by its path there.
    pub fn built_in(path: &str) -> Option<Self> {
        let file = BuiltIn::get(path)?;
        Some(Self { path: path.into(), text: String::from_utf8_lossy(&file.data).into() })
    }

    pub fn built_in_module(kind: Kind, name: &str) -> Option<Self> {
        let is_a_name = !name.contains(['/', '\\']) && module_name(kind, &format!("{name}.lua")).is_some();
        let mut paths = ["lua", "md"].into_iter().map(|extension| format!("{}/{name}.{extension}", kind.folder()));
        paths.find_map(|path| Self::built_in(&path)).filter(|_| is_a_name)
    }

    pub fn built_in_names(kind: Kind) -> impl Iterator<Item = String> {
        BuiltIn::iter().filter_map(move |path| {
            Some(module_name(kind, path.strip_prefix(kind.folder())?.strip_prefix('/')?)?.to_owned())
        })
    }

    pub fn is_markdown(&self) -> bool {
        self.path.ends_with(".md")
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
}

/// What one folder holds. A file that can't be read has the reason in place of its text.
#[derive(Default)]
pub struct Listing {
    pub modules: BTreeMap<(Kind, String), Result<Source, String>>,
    pub libs: BTreeMap<String, Result<Source, String>>,
}

impl Listing {
    pub fn read(folder: &Path) -> Self {
        let mut listing = Self::default();
        if !folder.is_dir() {
            return listing;
        }
        for kind in Kind::all() {
            let folder = folder.join(kind.folder());
            // Sorted, so that of `x.lua` and `x.md` the same one always wins.
            for file in file_names(&folder) {
                if let Some(name) = module_name(kind, &file) {
                    listing.modules.insert((kind, name.into()), read(&folder.join(&file)));
                }
            }
        }
        listing.read_libs(&folder.join("lib"), "", 0);
        listing
    }

    fn read_libs(&mut self, folder: &Path, prefix: &str, depth: usize) {
        for file in file_names(folder).iter().filter(|file| !file.starts_with('.') && !file.ends_with("_test.lua")) {
            let path = folder.join(file);
            if let Some(name) = file.strip_suffix(".lua") {
                self.libs.insert(format!("{prefix}{name}"), read(&path));
            } else if depth < MAX_LIB_DEPTH && path.is_dir() {
                self.read_libs(&path, &format!("{prefix}{file}."), depth + 1);
            }
        }
    }
}

fn file_names(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_FILES_A_FOLDER);
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

fn module_name(kind: Kind, file: &str) -> Option<&str> {
    let name = file.strip_suffix(".lua").or_else(|| file.strip_suffix(".md").filter(|_| kind.may_be_text()))?;
    (!name.is_empty() && !name.starts_with(['.', '_']) && !file.ends_with("_test.lua")).then_some(name)
}

fn read(path: &Path) -> Result<Source, String> {
    let text = read_text(path).map_err(|error| format!("{error:#}"))?;
    Ok(Source { path: path.display().to_string(), text: text.into() })
}
