//! What the hooks were last told of the model and of the project's files, so that they hear only of changes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::lua::{HookEvent, Host, Scope, has_hook, run_hooks};
use crate::sync::Locked;

/// Sub-agents share their caller's.
#[derive(Default)]
pub struct Notifier {
    /// The provider and the model.
    model: Mutex<Option<(String, String)>>,
    /// The turn's pending changes, by path.
    files: Mutex<BTreeMap<String, Value>>,
}

impl Notifier {
    pub fn begin_turn(&self) {
        self.files.locked().clear();
    }

    /// Remembers the model, and says whether the hooks have yet to hear of it.
    pub fn is_new_model(&self, provider: &str, model: &str) -> bool {
        let now = (provider.to_owned(), model.to_owned());
        self.model.locked().replace(now.clone()) != Some(now)
    }

    /// Gives the context that the hooks add.
    pub async fn files_changed(&self, host: &Arc<Host>, scope: &Scope) -> Vec<String> {
        if !has_hook(host, HookEvent::FILES_CHANGED) {
            return Vec::new();
        }
        let before = std::mem::take(&mut *self.files.locked());
        let now = pending_files(host);
        let changed = now.iter().filter(|(path, file)| before.get(*path) != Some(file));
        let changed = changed.map(|(path, file)| (path, file["kind"] != "deleted"));
        let put_back = before.iter().filter(|(path, _)| !now.contains_key(*path));
        let put_back = put_back.map(|(path, file)| (path, file["kind"] != "created"));
        let files =
            Vec::from_iter(changed.chain(put_back).map(|(path, exists)| json!({ "path": path, "exists": exists })));
        let passed = match files.is_empty() {
            true => None,
            false => run_hooks(host, HookEvent::FILES_CHANGED, scope, || json!({ "files": files })).await.ok(),
        };
        // What the hooks change themselves is no news, or a formatter would set itself off.
        *self.files.locked() = pending_files(host);
        passed.map(|passed| passed.context).unwrap_or_default()
    }
}

fn pending_files(host: &Host) -> BTreeMap<String, Value> {
    let files = host.checkpoints.pending().into_iter().map(|file| json!(file));
    files.map(|file| (file["path"].as_str().unwrap_or_default().to_owned(), file)).collect()
}
