//! One version of a pack: its files, and the modules and libraries among them.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::files::PackFiles;
use crate::lua::sources::{Libs, ModuleFiles};
use crate::lua::{Layer, Module, vm};

pub struct Pack {
    pub name: String,
    pub files: PackFiles,
    pub(super) listing: ModuleFiles,
    /// The pack's own libraries: no other layer's libraries reach a pack, and a pack's reach no other layer.
    pub(super) libs: Arc<Libs>,
}

impl Pack {
    /// Errors place the files in `folder`.
    pub fn new(name: &str, files: PackFiles, folder: &Path) -> Self {
        let listing = ModuleFiles::of(folder, &files.texts);
        let libs = listing.libs.iter().filter_map(|(name, source)| Some((name.clone(), source.clone().ok()?)));
        Self { name: name.into(), libs: Arc::new(Libs(libs.collect())), files, listing }
    }

    /// Runs each file's top level, which has no effects, to learn what it declares.
    pub fn modules(&self) -> Result<Vec<Module>> {
        self.libs.0.values().try_for_each(vm::check_syntax)?;
        let sources = self.listing.modules.iter().filter_map(|(key, source)| Some((key, source.as_ref().ok()?)));
        let describe = |((kind, name), source): (&(_, String), _)| {
            crate::lua::describe(&(*kind, name.clone(), Layer::Pack(self.name.clone())), source, &self.libs)
        };
        sources.map(describe).collect()
    }
}
