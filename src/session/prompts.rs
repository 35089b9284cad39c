//! Calls prompt modules, and reads the texts that users steer a model with.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Attachment;
use crate::lua::json::FUNCTION;
use crate::lua::{Host, Kind, Module, Scope, call_module};
use crate::model::Model;
use crate::store::read_text;
use crate::sync::Locked;
use crate::text::{head_and_tail, with_line_feeds};
use crate::workspace::MAX_TEXT_BYTES;

/// A folder's instructions are in the first of these that it has.
const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

#[derive(Serialize)]
pub struct Instructions {
    path: String,
    text: String,
}

pub struct Prompts {
    host: Arc<Host>,
    /// By a module's path: the context that it last worked with, and its text. It stands in when the function fails.
    last_good: Mutex<BTreeMap<String, (Value, String)>>,
}

impl Prompts {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, last_good: Mutex::default() }
    }

    /// The text of a prompt or a personality.
    pub async fn render(&self, kind: Kind, name: &str, context: Value, cancel: &CancellationToken) -> Result<String> {
        let module = self.host.registry.find(kind, name)?;
        let rendered = self.text_of(&module, context.clone(), cancel).await;
        let mut last_good = self.last_good.locked();
        let error = match rendered {
            Ok(text) => {
                last_good.insert(module.source.path.clone(), (context, text.clone()));
                return Ok(text);
            }
            Err(error) => error,
        };
        // A text that was written for another context could be another request, or another tool's result.
        match last_good.get(&module.source.path) {
            Some((earlier, text)) if *earlier == context && !cancel.is_cancelled() => {
                self.host.events.notice_once(format!("{error:#} (the last good version stays)"));
                Ok(text.clone())
            }
            _ => Err(error),
        }
    }

    async fn text_of(&self, module: &Arc<Module>, context: Value, cancel: &CancellationToken) -> Result<String> {
        if let Some(text) = module.declared.as_str().filter(|text| *text != FUNCTION) {
            return Ok(text.into());
        }
        match call_module(&self.host, module, None, vec![context], Scope::new(cancel)).await?.into_result()? {
            Value::String(text) => Ok(text),
            _ => bail!("{}: the function must return a string", module.source.path),
        }
    }

    pub async fn personality(&self, name: Option<&str>, cancel: &CancellationToken) -> Result<String> {
        if name.is_none() && self.host.registry.get(Kind::Personality, "default").is_none() {
            return Ok(String::new());
        }
        Ok(self.render(Kind::Personality, name.unwrap_or("default"), json!({}), cancel).await?.trim().into())
    }

    /// The user's own instructions, then those from the root down to where space started, in about `room` bytes.
    pub fn instructions(&self, room: usize) -> String {
        let places = &self.host.places;
        let own = places.config.join(INSTRUCTIONS[0]);
        let personal = own.exists().then(|| self.non_empty(own.display().to_string(), read_text(&own))).flatten();
        let project = self.along_path(&places.cwd, |_| true);
        match &self.fit_instructions(personal.into_iter().chain(project).collect(), room)[..] {
            [only] if INSTRUCTIONS.contains(&only.path.as_str()) => only.text.clone(),
            all => Vec::from_iter(all.iter().map(|it| format!("{}:\n{}", it.path, it.text))).join("\n\n"),
        }
    }

    /// The instructions that hold for `path` beyond those of [`Self::instructions`].
    pub fn instructions_for(&self, path: &str, room: usize) -> Vec<Instructions> {
        let Ok(place) = self.host.workspace.locate(path) else { return Vec::new() };
        let nested = self.along_path(&place.absolute, |folder| !self.host.places.cwd.starts_with(folder));
        self.fit_instructions(nested, room)
    }

    /// Those of the wanted folders from the root down to `end`.
    fn along_path(&self, end: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<Instructions> {
        let (root, workspace) = (&self.host.places.root, &self.host.workspace);
        let folders = Vec::from_iter(end.ancestors().filter(|folder| folder.starts_with(root) && is_wanted(folder)));
        let read = |folder: &Path| {
            let path = INSTRUCTIONS.iter().map(|name| folder.join(name)).find(|path| path.exists())?;
            let text = workspace.locate(&path).and_then(|file| {
                ensure!(!file.secret, "it leads to a file that may hold secrets");
                workspace.read_text(&file, MAX_TEXT_BYTES)
            });
            self.non_empty(workspace.locate_entry(&path).ok()?.name(), text)
        };
        folders.into_iter().rev().filter_map(read).collect()
    }

    fn non_empty(&self, path: String, text: Result<String>) -> Option<Instructions> {
        let text = text.inspect_err(|error| self.host.events.notice_once(format!("{path} is left out: {error:#}")));
        Some(Instructions { path, text: with_line_feeds(&text.ok()?).trim().into() }).filter(|it| !it.text.is_empty())
    }

    fn fit_instructions(&self, mut all: Vec<Instructions>, room: usize) -> Vec<Instructions> {
        let share = fair_share(all.iter().map(|it| it.text.len()).collect(), room);
        for Instructions { path, text } in &mut all {
            let cut = head_and_tail(text, share, |_, bytes| {
                self.host.events.notice_once(format!(
                    "{path} is too long for this model's window; {bytes} bytes of its middle are left out."
                ));
                format!("{bytes} bytes left out")
            });
            if let Some(cut) = cut {
                *text = cut;
            }
        }
        all
    }

    /// The text of the user's message. Together the attachments get half of the room, the short ones first.
    pub async fn request(
        &self,
        prompt: &str,
        attachments: &[Attachment],
        model: &Model,
        cancel: &CancellationToken,
    ) -> Result<String> {
        if attachments.is_empty() {
            return Ok(prompt.into());
        }
        let mut texts = Vec::new();
        for Attachment { label, text, .. } in attachments {
            texts.push(match label.to_lowercase().ends_with(".ipynb") {
                true => self.render(Kind::Prompt, "notebook", json!({ "text": text }), cancel).await?,
                false => text.clone(),
            });
        }
        let share = fair_share(texts.iter().map(String::len).collect(), model.meter.bytes_in(model.prompt_room() / 2));
        let fitted = Vec::from_iter(attachments.iter().zip(&texts).map(|(it, text)| self.fit(it, text, share)));
        self.render(Kind::Prompt, "request", json!({ "prompt": prompt, "attachments": fitted }), cancel).await
    }

    fn fit(&self, Attachment { label, path, .. }: &Attachment, text: &str, room: usize) -> Value {
        let events = &self.host.events;
        let cut = head_and_tail(text, room, |_, bytes| {
            events.notice(format!("{label} doesn't fit the window; {bytes} bytes of its middle are left out."));
            format!("{bytes} bytes left out")
        });
        if let (Some(path), None) = (path, &cut) {
            self.host.workspace.mark_seen(path);
        }
        if text.contains('\0') {
            events.notice(format!("{label} holds NUL bytes. If it is binary or UTF-32, send UTF-8 text."));
        }
        json!({ "label": label, "text": with_line_feeds(cut.as_deref().unwrap_or(text).trim_end()) })
    }
}

/// The most that one text may take of `room`, where the short ones leave what they don't need to the others.
fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    let mut share = 0;
    for (index, size) in sizes.iter().enumerate() {
        share = room / (sizes.len() - index);
        room -= share.min(*size);
    }
    share
}
