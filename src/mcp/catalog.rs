//! One server's tools, by their full names. The list is kept on disk, so that finding a tool starts no server.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::{ListedTool, ToolList};
use crate::store::{hex_digest, read_text, write_private};
use crate::sync::Locked;
use crate::text::head;

/// Between the server's name and the tool's. Doubled, so that `git` and `status` don't make a built-in tool's name.
pub const SEPARATOR: &str = "__";
const VERSION: u32 = 1;
/// What every provider accepts.
const MAX_NAME: usize = 64;

/// What the layer above makes of a server's tool. It is made once for each listing.
pub trait FromListed: Sized + Send + Sync + 'static {
    /// `name` is unique among the tools of all servers. `None` leaves the tool out.
    fn from_listed(server: &str, name: &str, tool: &ListedTool) -> Option<Self>;
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    listing: ToolList,
}

pub struct Known<T> {
    pub tools: Vec<Arc<T>>,
    pub legacy: bool,
}

pub struct Catalog<T> {
    server: String,
    disabled: Vec<String>,
    file: PathBuf,
    known: Mutex<Option<Arc<Known<T>>>>,
}

impl<T: FromListed> Catalog<T> {
    pub fn new(server: &str, disabled: &[String], file: PathBuf) -> Self {
        Self { server: server.into(), disabled: disabled.into(), file, known: Mutex::new(None) }
    }

    /// `None` until the server has listed a tool, or this process has tried it.
    pub fn known(&self) -> Option<Arc<Known<T>>> {
        let mut known = self.known.locked();
        // An empty list may be all that a failed start left.
        if known.as_ref().is_none_or(|known| known.tools.is_empty())
            && let Some(stored) = read_text(&self.file).ok().and_then(|text| serde_json::from_str::<Stored>(&text).ok())
            && stored.version == VERSION
            && !stored.listing.tools.is_empty()
        {
            *known = Some(self.build(&stored.listing));
        }
        known.clone()
    }

    pub fn set(&self, listing: ToolList) {
        *self.known.locked() = Some(self.build(&listing));
        // Without the file, the server is only asked again next time.
        let _ = write_private(&self.file, json!(Stored { version: VERSION, listing }).to_string().as_bytes());
    }

    fn build(&self, ToolList { tools, legacy }: &ToolList) -> Arc<Known<T>> {
        let mut named = BTreeMap::new();
        for tool in tools.iter().filter(|tool| !self.disabled.contains(&tool.name)) {
            let (server, own) = (plain(&self.server), plain(&tool.name));
            let mut name = format!("{server}{SEPARATOR}{own}");
            if name.len() > MAX_NAME || own != tool.name {
                let digest = hex_digest(tool.name.as_bytes());
                name = format!("{}{SEPARATOR}{}_{}", head(&server, 20), head(&own, 35), head(&digest, 6));
            }
            named.extend(T::from_listed(&self.server, &name, tool).map(|tool| (name, Arc::new(tool))));
        }
        Arc::new(Known { tools: named.into_values().collect(), legacy: *legacy })
    }
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
