//! The files that make up a pack, held in memory, so that what was hashed is what runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::lua::Kind;
use crate::store::{decode_text, hex_digest};
use crate::text::stem;

const MAX_ENTRIES: usize = 10_000;
const MAX_DEPTH: usize = 8;
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub struct PackFiles {
    /// By path in the pack.
    pub texts: BTreeMap<String, Arc<str>>,
    /// The paths of the skills' files that are no text.
    pub left_out: Vec<String>,
}

pub(super) enum Entry<Id> {
    Folder(Id),
    File(Id, u64),
    /// A link, a submodule or a device.
    Other,
}

/// A folder on disk, or a tree in git.
pub(super) trait Tree {
    type Id;
    fn list(&self, folder: &Self::Id) -> Result<Vec<(String, Entry<Self::Id>)>>;
    fn read(&self, file: &Self::Id) -> Result<Vec<u8>>;
}

impl PackFiles {
    pub fn read(folder: &Path) -> Result<Self> {
        Self::collect(&Disk, folder.to_owned())
    }

    /// Takes the Lua and Markdown files of the module folders and of `lib/`, the skills' text files, and nothing else.
    pub(super) fn collect<T: Tree>(tree: &T, root: T::Id) -> Result<Self> {
        let (mut files, mut entries, mut bytes) = (Self::default(), 0, 0);
        let mut folders = vec![(root, String::new())];
        while let Some((folder, prefix)) = folders.pop() {
            for (name, entry) in tree.list(&folder)? {
                entries += 1;
                ensure!(entries <= MAX_ENTRIES, "a pack may have at most {MAX_ENTRIES} files and folders");
                let holds_modules = name == "lib" || Kind::all().any(|kind| kind.folder() == name);
                if name.starts_with('.') || (prefix.is_empty() && !holds_modules) {
                    continue;
                }
                let path = format!("{prefix}{name}");
                let is_plain = !name.is_empty() && !name.contains(|c: char| c.is_control() || "/\\:".contains(c));
                ensure!(is_plain, "{path:?} is no name that every system can store; rename it in the pack");
                let is_module = stem(&name, ".lua").or(stem(&name, ".md")).is_some();
                match entry {
                    Entry::Folder(id) => {
                        let depth = prefix.matches('/').count();
                        ensure!(depth < MAX_DEPTH, "{path} is nested over {MAX_DEPTH} folders deep");
                        folders.push((id, format!("{path}/")));
                    }
                    Entry::File(id, size) if is_module || prefix.split('/').next() == Some(Kind::Skill.folder()) => {
                        bytes += size.min(MAX_BYTES);
                        ensure!(size <= MAX_FILE_BYTES, "{path} is over the limit of 8 MB");
                        ensure!(bytes <= MAX_BYTES, "the pack's modules are over the limit of 32 MB");
                        let content = tree.read(&id)?;
                        if !is_module && (content.contains(&0) || str::from_utf8(&content).is_err()) {
                            files.left_out.push(path);
                            continue;
                        }
                        // The hash is the same whichever editor or system saved the text.
                        let text = decode_text(&content).replace("\r\n", "\n").replace('\r', "\n");
                        ensure!(!text.contains('\0'), "{path} holds NUL bytes; save it as UTF-8 text");
                        files.texts.insert(path, text.trim_start_matches('\u{feff}').into());
                    }
                    Entry::File(..) => {}
                    Entry::Other => bail!("{path} is a link or a submodule; a pack must hold the files themselves"),
                }
            }
        }
        Ok(files)
    }

    /// The SHA-256 of what `sha256sum` prints for the files, sorted by path.
    pub fn hash(&self) -> String {
        let line = |(path, text): (&String, &Arc<str>)| format!("{}  {path}\n", hex_digest(text.as_bytes()));
        hex_digest(self.texts.iter().map(line).collect::<String>().as_bytes())
    }

    /// The files that have this hash. A lock from before packs held skills pins the pack without them.
    pub fn pinned_by(mut self, hash: &str) -> Option<Self> {
        if self.hash() != hash {
            self.texts.retain(|path, _| !Path::new(path).starts_with(Kind::Skill.folder()));
            self.left_out.clear();
        }
        Some(self).filter(|files| files.hash() == hash)
    }

    pub(super) fn write(&self, folder: &Path) -> std::io::Result<()> {
        self.texts.iter().try_for_each(|(path, text)| {
            let path = folder.join(path);
            std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
            std::fs::write(path, text.as_bytes())
        })
    }
}

struct Disk;

impl Tree for Disk {
    type Id = PathBuf;

    fn list(&self, folder: &PathBuf) -> Result<Vec<(String, Entry<PathBuf>)>> {
        let describe = |entry: std::io::Result<std::fs::DirEntry>| {
            let entry = entry?;
            let kind = match entry.metadata()? {
                metadata if metadata.is_dir() => Entry::Folder(entry.path()),
                metadata if metadata.is_file() => Entry::File(entry.path(), metadata.len()),
                _ => Entry::Other,
            };
            Ok((entry.file_name().to_string_lossy().into_owned(), kind))
        };
        let entries: std::io::Result<_> =
            std::fs::read_dir(folder).and_then(|entries| entries.take(MAX_ENTRIES + 1).map(describe).collect());
        entries.with_context(|| format!("cannot read the folder {}", folder.display()))
    }

    fn read(&self, file: &PathBuf) -> Result<Vec<u8>> {
        std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
    }
}
