//! What is at a path, in a form that can be compared and stored.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::platform;

/// The largest file that is read whole, edited, or kept for undo.
pub const MAX_TEXT_BYTES: u64 = 32 << 20;
/// Of the files over the usual limit that one write or one command removes, this much is kept.
pub const MAX_LARGE_BYTES: u64 = 1 << 30;

/// The SHA-256 of a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> Self {
        hash.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

impl TryFrom<String> for Hash {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        let byte = |at: usize| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        let bytes: Option<Vec<u8>> = (0..hex.len()).step_by(2).map(byte).collect();
        bytes.and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or("not a SHA-256")
    }
}

/// A `mode` of `None` is whatever a new file or folder gets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Node {
    File {
        hash: Hash,
        mode: Option<u32>,
    },
    Folder {
        mode: Option<u32>,
    },
    Link {
        #[serde(with = "raw_path")]
        target: PathBuf,
    },
    /// A file whose bytes aren't kept: too large, unreadable, or not a regular file.
    Unkept {
        stamp: u64,
    },
}

impl Node {
    /// What is at `path` now, without following a link there.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        match path.symlink_metadata() {
            Ok(metadata) => Ok(Some(Self::read(path, &metadata).0)),
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The node, and the bytes where it is a `File`.
    pub fn read(path: &Path, metadata: &Metadata) -> (Self, Option<Vec<u8>>) {
        let mode = platform::mode(metadata);
        if metadata.is_dir() {
            (Self::Folder { mode }, None)
        } else if let Some(Ok(target)) = metadata.is_symlink().then(|| path.read_link()) {
            (Self::Link { target }, None)
        } else if let Some(Ok(bytes)) = (metadata.is_file() && metadata.len() <= MAX_TEXT_BYTES).then(|| fs::read(path))
        {
            (Self::File { hash: Hash::of(&bytes), mode }, Some(bytes))
        } else {
            (Self::Unkept { stamp: platform::stamp(metadata) }, None)
        }
    }

    pub fn hash(&self) -> Option<Hash> {
        match self {
            Self::File { hash, .. } => Some(*hash),
            _ => None,
        }
    }

    pub fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Folder { mode } => *mode,
            Self::Link { .. } | Self::Unkept { .. } => None,
        }
    }

    pub fn with_mode(self, mode: Option<u32>) -> Self {
        match self {
            Self::File { hash, .. } => Self::File { hash, mode },
            Self::Folder { .. } => Self::Folder { mode },
            other => other,
        }
    }
}

/// One path's change. `None` is nothing there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// Relative to the root, so that it outlives a move of the project.
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Edit {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.before.iter().chain(&self.after)
    }

    pub fn is_folder(&self) -> bool {
        self.nodes().all(|node| matches!(node, Node::Folder { .. }))
    }

    pub fn is_unkept(&self) -> bool {
        self.nodes().any(|node| matches!(node, Node::Unkept { .. }))
    }
}

/// Joins each file's edits. Where the user saved in between, they stay apart, so that the save is in no diff.
pub fn net_edits<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Vec<Edit> {
    let mut by_path: BTreeMap<&Path, Vec<Edit>> = BTreeMap::new();
    for edit in edits {
        let chain = by_path.entry(&edit.path).or_default();
        match chain.last_mut() {
            Some(last) if is_same(&last.after, &edit.before) => last.after = edit.after.clone(),
            _ => chain.push(edit.clone()),
        }
    }
    by_path.into_values().flatten().filter(|edit| edit.before != edit.after).collect()
}

/// Whether two nodes are the same but for their modes.
pub fn is_same(a: &Option<Node>, b: &Option<Node>) -> bool {
    let plain = |node: &Option<Node>| node.clone().map(|node| node.with_mode(None));
    plain(a) == plain(b)
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub fn lies_behind_link(root: &Path, path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| root.join(folder).is_symlink())
}

/// A path in JSON: a string, or its bytes where it isn't UTF-8.
pub mod raw_path {
    use serde::{Deserializer, Serializer};

    use super::*;

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.collect_seq(path.as_os_str().as_encoded_bytes()),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => platform::path_from(bytes),
        })
    }
}
