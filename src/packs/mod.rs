//! Packs: modules that someone shares, pinned by a lock file and loaded only with the powers agreed to.
//!
//! A lock says which code, and may be shared. The fetched copy and the consent are in the user's data folder.

mod files;
mod git;
mod lock;
mod pack;
mod powers;
mod shelf;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::lua::{FoundPacks, PackSource, ReadyPack};
use crate::store::Places;
use crate::sync::Locked;
pub use files::PackFiles;
pub use git::fetch;
pub use lock::{Pin, check_name};
pub use pack::Pack;
pub use powers::Powers;
pub use shelf::Shelf;

/// The packs that the lock files pin.
#[derive(Default)]
pub struct InstalledPacks {
    /// The packs that were ready last time. They were verified when they were read, so they aren't read again.
    verified: Mutex<BTreeMap<String, (Pin, Arc<Pack>)>>,
}

impl PackSource for InstalledPacks {
    fn find(&self, places: &Places, is_trusted: bool) -> FoundPacks {
        let shelves = Shelf::all(places, is_trusted);
        let mut found = FoundPacks::default();
        let mut pinned = BTreeMap::<String, (&Shelf, Pin)>::new();
        for shelf in &shelves {
            let pins = shelf.pins().map_err(|error| found.problems.push(format!("{error:#}")));
            for (name, pin) in pins.unwrap_or_default() {
                if pinned.get(&name).is_some_and(|(_, own)| own.origin() != pin.origin()) {
                    let problem = format!("This project's pack {name} is used in place of your own pack of that name.");
                    found.problems.push(problem);
                }
                let has_hooks = |agreed: Powers| agreed.0.keys().any(|label| label.starts_with("hooks/"));
                if shelf.consent(&name, &pin).is_some_and(has_hooks) {
                    found.missing_hooks.push(name.clone());
                }
                pinned.insert(name, (shelf, pin));
            }
        }
        let mut verified = self.verified.locked();
        let known = std::mem::take(&mut *verified);
        for (name, (shelf, pin)) in pinned {
            let pack = match known.get(&name) {
                Some((known, pack)) if *known == pin => Ok(pack.clone()),
                _ => shelf.open(&name, &pin).map(Arc::new),
            };
            match (pack, shelf.consent(&name, &pin)) {
                (Ok(pack), Some(agreed)) => {
                    let ready = ReadyPack {
                        folder: shelf.folder_of(&name),
                        listing: pack.listing.clone(),
                        libs: pack.libs.clone(),
                        is_agreed: Box::new(move |module| agreed.cover(&Powers::of([module]))),
                    };
                    found.ready.insert(name.clone(), ready);
                    verified.insert(name, (pin, pack));
                }
                (Ok(_), None) => {
                    found.problems.push(format!("The pack {name} waits for your consent. Run `space pack sync`."));
                }
                (Err(error), _) => {
                    found.problems.push(format!("The pack {name} is not loaded: {error:#}. Run `space pack sync`."));
                }
            }
        }
        found.missing_hooks.retain(|name| !found.ready.contains_key(name));
        found
    }
}
