//! Copying a module for the user, with the libraries that a later release, or a pack's update, could change under it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::lua::sources::Libs;
use crate::lua::{Host, Kind, Layer, Module, Source};
use crate::store::hex_digest;

/// The only built-in libraries that stay compatible from release to release.
const PUBLIC_LIBRARIES: [&str; 2] = ["space.patch", "space.provider.completions"];

/// The file to edit in order to change a module, and the files that have to be written first.
pub fn ejection(host: &Host, kind: Kind, name: &str) -> Result<(PathBuf, Vec<Source>)> {
    let (module, root) = (host.registry.find(kind, name)?, &host.places.config);
    if matches!(module.layer, Layer::User | Layer::Project) {
        return Ok((module.source.path.clone().into(), Vec::new()));
    }
    ensure!(module.kind != Kind::Skill, "copy the folder of {} to {}/skills", module.source.path, root.display());
    let extension = if module.source.is_markdown() { "md" } else { "lua" };
    let path = root.join(kind.folder()).join(name).with_added_extension(extension);
    // A file that is there already is the user's own attempt, which doesn't load yet.
    let files = if path.exists() { Vec::new() } else { self_contained(&module, root, &path) };
    Ok((path, files))
}

pub fn eject(host: &Host, kind: Kind, name: &str) -> Result<PathBuf> {
    let (path, files) = ejection(host, kind, name)?;
    for Source { path, text } in files {
        let folder = Path::new(&path).parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.and_then(|()| std::fs::write(&path, &*text)).with_context(|| format!("cannot write {path}"))?;
    }
    Ok(path)
}

/// The files that put `module` at `path`: the copies of libraries that `root` lacks, and last the module itself.
///
/// The copies get names of their own, since under the old ones they would replace the built-in modules' libraries.
pub fn self_contained(module: &Module, root: &Path, path: &Path) -> Vec<Source> {
    let (unstable, text) = (unstable_libraries(module), &module.source.text);
    let (mut needed, mut unread) = (BTreeMap::new(), vec![text]);
    while let Some(text) = unread.pop() {
        for (name, library) in requires(text).flat_map(|(_, wanted)| named(&unstable, wanted)) {
            unread.extend(needed.insert(name, &library.text).is_none().then_some(&library.text));
        }
    }
    // With the digest, copies that an earlier release left behind are neither used nor overwritten.
    let digest = hex_digest(needed.values().map(|text| &***text).collect::<String>().as_bytes());
    let folder = format!("{}-{}", module.name.replace('.', "_"), &digest[..6]);
    let copy = |path: &Path, text: &str| {
        let renamed = Vec::from_iter(requires(text).filter(|(_, wanted)| named(&unstable, wanted).next().is_some()));
        let mut text = text.to_owned();
        renamed.iter().rev().for_each(|(at, _)| text.insert_str(*at, &format!("ejected.{folder}.")));
        Source { path: path.display().to_string(), text: text.into() }
    };
    let place = |name: &str| root.join("lib/ejected").join(&folder).join(name.replace('.', "/") + ".lua");
    let missing = needed.iter().map(|(name, text)| (place(name), text)).filter(|(path, _)| !path.exists());
    missing.map(|(path, text)| copy(&path, text)).chain([copy(path, text)]).collect()
}

/// The internal built-in libraries that the user hasn't replaced, and a pack's own.
fn unstable_libraries(module: &Module) -> Libs {
    let is_internal = |name: &String| !PUBLIC_LIBRARIES.contains(&name.as_str()) && !module.libs.0.contains_key(name);
    let internal = Source::built_in_libraries().filter(is_internal);
    let mut libraries = BTreeMap::from_iter(internal.filter_map(|name| Some((name.clone(), module.libs.find(&name)?))));
    if matches!(module.layer, Layer::Pack(_)) {
        libraries.extend(module.libs.0.clone());
    }
    Libs(libraries)
}

/// The libraries that a `require` may mean. In `require("jobs." .. kind)`, that is a whole folder.
fn named<'a>(libraries: &'a Libs, wanted: &str) -> impl Iterator<Item = (&'a String, &'a Source)> + use<'a> {
    let wanted = wanted.replace('/', ".");
    libraries.0.iter().filter(move |(name, _)| {
        name.strip_prefix(&wanted).is_some_and(|rest| ["", ".init"].contains(&rest) || wanted.ends_with('.'))
    })
}

/// The string after each `require`, and where it starts.
fn requires(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices("require").filter_map(|(at, word)| {
        let after = text[at + word.len()..].trim_start_matches([' ', '\n', '(', ',']);
        let name = after.strip_prefix(['"', '\''])?;
        Some((text.len() - name.len(), name.split(['"', '\'']).next()?))
    })
}
