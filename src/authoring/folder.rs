//! A folder laid out like `lua/`, or a part of one, as `check` and `test` see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::check::Checker;
use crate::lua::sources::{Libs, ModuleFiles};
use crate::lua::{Host, Kind, Layer, Module, SKILL_FILE, Source, json, skills, vm};
use crate::store::read_text;

const MAX_DEPTH: usize = 9;
const MAX_FILES: usize = 20_000;
const TEST_SECONDS: u32 = 60;

pub struct Folder {
    listing: ModuleFiles,
    /// The user's, with the folder's own over them.
    pub(super) libs: Arc<Libs>,
    root: PathBuf,
    /// The file or the folder that was named.
    chosen: PathBuf,
}

pub struct TestFile {
    pub cases: Vec<String>,
    /// Its `run` takes the name of a case.
    pub harness: Arc<Module>,
}

impl Folder {
    /// What `path` names; without one, the user's folder and a trusted project's.
    pub fn find(host: &Host, path: Option<&Path>) -> Result<Vec<Self>> {
        let Some(path) = path else {
            let project = host.gate.trust.holds().then(|| host.places.project_config());
            let roots = [host.places.config.clone()].into_iter().chain(project);
            let common = skills::common_folders(&host.places).into_iter().flatten().filter(|folder| folder.is_dir());
            let common = common.map(|folder| Self::open(host, folder.with_file_name(""), folder));
            return Ok(roots.map(|root| Self::open(host, root.clone(), root)).chain(common).collect());
        };
        ensure!(path.exists(), "there is no {}; name a module, or a folder of them", path.display());
        // Links stay, since a module's kind is the folder that it is linked into.
        let path = if path.file_name().is_some() { std::path::absolute(path)? } else { path.canonicalize()? };
        let path = Some(path.join(".space")).filter(|inner| inner.is_dir()).unwrap_or(path);
        let is_of_a_kind = |folder: &&Path| folders().any(|name| folder.ends_with(name));
        let root = match folders().any(|name| path.join(name).is_dir()) {
            true => Some(path.as_path()),
            false => path.ancestors().take(MAX_DEPTH).find(is_of_a_kind).and_then(Path::parent),
        };
        let root = root.with_context(|| {
            format!("{} has no modules; they go in a folder named for their kind, such as tools/", path.display())
        })?;
        Ok(vec![Self::open(host, root.into(), path.clone())])
    }

    pub fn open(host: &Host, root: PathBuf, chosen: PathBuf) -> Self {
        let listing = ModuleFiles::read(&root);
        let found = ModuleFiles::read(&host.places.config).libs.into_iter().chain(listing.libs.clone());
        let libs = Libs(found.filter_map(|(name, source)| Some((name, source.ok()?))).collect());
        Self { listing, libs: Arc::new(libs), root, chosen }
    }

    /// Naming a module names its test too.
    fn is_chosen(&self, path: &Path) -> bool {
        let tested = path.to_str().and_then(|path| path.strip_suffix("_test.lua"));
        path.starts_with(&self.chosen) || tested.is_some_and(|stem| self.chosen.with_extension("") == Path::new(stem))
    }

    /// How many files were checked, and their problems as `file:line: message`.
    pub fn check(&self) -> (usize, Vec<String>) {
        let checker = Checker::new(&self.libs);
        let mut files = Vec::new();
        for ((kind, name), source) in &self.listing.modules {
            match source {
                Ok(source) if self.is_chosen(Path::new(&source.path)) => {
                    files.push(checker.module(*kind, name, source).1)
                }
                Err(error) if self.is_chosen(&self.root.join(kind.folder()).join(format!("{name}.lua"))) => {
                    files.push(vec![error.clone()]);
                }
                _ => {}
            }
        }
        for (name, source) in &self.listing.libs {
            if self.is_chosen(&self.root.join(library_path(name))) {
                files.push(source.as_ref().map_or_else(|error| vec![error.clone()], |source| checker.code(source)));
            }
        }
        for path in self.test_paths() {
            let loaded = self.test_file(&path).and_then(|_| source_at(&path));
            files.push(loaded.map_or_else(|error| vec![format!("{error:#}")], |source| checker.code(&source)));
        }
        (files.len(), files.concat())
    }

    /// The modules and libraries by their paths in a folder of modules, but for copies of built-in ones.
    pub fn contents(&self) -> Vec<(String, Arc<str>)> {
        let modules = self.listing.modules.iter().filter_map(|((kind, name), source)| {
            let source = source.as_ref().ok()?;
            let extension = if source.is_markdown() { "md" } else { "lua" };
            let file =
                if *kind == Kind::Skill { format!("{name}/{SKILL_FILE}") } else { format!("{name}.{extension}") };
            Some((format!("{}/{file}", kind.folder()), source.text.clone()))
        });
        let libs = self.libs.0.iter().map(|(name, it)| (library_path(name), it.text.clone()));
        modules.chain(libs).filter(|(path, text)| Source::built_in(path).is_none_or(|it| it.text != *text)).collect()
    }

    pub fn test_paths(&self) -> Vec<PathBuf> {
        let walk = |name| {
            let mut walk = ignore::WalkBuilder::new(self.root.join(name));
            walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(MAX_DEPTH));
            walk.sort_by_file_name(Ord::cmp).build().flatten().take(MAX_FILES).map(ignore::DirEntry::into_path)
        };
        let is_test = |path: &PathBuf| path.to_string_lossy().ends_with("_test.lua") && self.is_chosen(path);
        // A skill's files are its own business.
        folders().filter(|name| *name != Kind::Skill.folder()).flat_map(walk).filter(is_test).collect()
    }

    pub fn test_file(&self, path: &Path) -> Result<TestFile> {
        let source = source_at(path)?;
        let declared = vm::describe(&source, &self.libs)?;
        let cases = declared.as_object().filter(|it| !it.is_empty() && it.values().all(|case| case == json::FUNCTION));
        let cases = cases.with_context(|| {
            let line = source.line_of("return");
            format!("{}:{line}: a test file must return {{ [\"name\"] = function(t) ... end }}", source.path)
        })?;
        let mut libs = Libs(self.libs.0.clone());
        let tested = source_at(Path::new(&format!("{}.lua", source.path.trim_end_matches("_test.lua"))));
        libs.0.extend(tested.map(|tested| ("module under test".into(), tested)));
        libs.0.insert("test file".into(), source);
        let risk = ["destructive", "shell", "network", "external"];
        let fields = json!({ "description": "", "run": json::FUNCTION, "risk": risk, "timeout": TEST_SECONDS });
        let harness = Source::built_in("lib/space/harness.lua").context("the test harness is missing")?;
        let harness = Module::new(Kind::Tool, "test", Layer::User, harness, Arc::new(libs), fields)?;
        Ok(TestFile { cases: cases.keys().cloned().collect(), harness: Arc::new(harness) })
    }
}

fn folders() -> impl Iterator<Item = &'static str> {
    Kind::all().map(Kind::folder).chain(["lib"])
}

fn library_path(name: &str) -> String {
    format!("lib/{}.lua", name.replace('.', "/"))
}

fn source_at(path: &Path) -> Result<Source> {
    Ok(Source { path: path.display().to_string(), text: read_text(path)?.into() })
}
