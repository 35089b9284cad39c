//! Refreshes the registry as soon as a file is saved, so that an idle user sees the outcome at once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Registry, SKILL_FILE};

/// A save is often several events.
const SETTLE: Duration = Duration::from_millis(25);
const MAX_ENTRIES: usize = 20_000;

/// Watching ends when this is dropped.
pub struct Watch(mpsc::Sender<Option<Vec<PathBuf>>>);

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.0.send(None);
    }
}

impl Watch {
    /// Without a watcher (a network drive, or no more watches) saves still apply by the next request.
    pub fn start(registry: &Arc<Registry>) -> Self {
        let (sender, hints) = mpsc::channel();
        let (registry, hint) = (registry.clone(), sender.clone());
        std::thread::spawn(move || {
            let forward = move |event: notify::Result<notify::Event>| {
                let _ = hint.send(Some(event.map(|event| event.paths).unwrap_or_default()));
            };
            let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
            let Ok(mut watcher) = RecommendedWatcher::new(forward, config) else { return };
            loop {
                let (roots, inside) = (registry.folders(), places_of_modules(&registry.folders()));
                // The parents show a folder appear or be replaced.
                let parents = roots.iter().filter_map(|root| root.ancestors().skip(1).find(|folder| folder.is_dir()));
                for folder in inside.iter().map(PathBuf::as_path).chain(parents) {
                    let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
                }
                registry.refresh();
                let matters = |path: &PathBuf| {
                    roots.iter().any(|root| root.starts_with(path))
                        || path.ancestors().take(2).any(|p| inside.contains(p))
                };
                loop {
                    let Ok(Some(paths)) = hints.recv() else { return };
                    if paths.is_empty() || paths.iter().any(matters) {
                        break;
                    }
                }
                std::thread::sleep(SETTLE);
                if hints.try_iter().any(|hint| hint.is_none()) {
                    return;
                }
            }
        });
        Self(sender)
    }
}

/// Every real folder that holds a module, those behind links too.
fn places_of_modules(roots: &[PathBuf]) -> BTreeSet<PathBuf> {
    // A skill may bring a whole tree of packages.
    let is_in_skill = |entry: &ignore::DirEntry| {
        entry.depth() > 1 && entry.path().is_dir() && entry.path().with_file_name(SKILL_FILE).exists()
    };
    let walk = |root| {
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).hidden(true).follow_links(true).filter_entry(move |it| !is_in_skill(it)).build()
    };
    let entries = roots.iter().flat_map(walk).flatten().take(MAX_ENTRIES);
    let relevant =
        entries.filter(|entry| entry.path_is_symlink() || entry.file_type().is_some_and(|kind| kind.is_dir()));
    let real = relevant.filter_map(|entry| entry.path().canonicalize().ok());
    real.filter_map(|path| if path.is_dir() { Some(path) } else { path.parent().map(Path::to_owned) }).collect()
}
