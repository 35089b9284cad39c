//! The fixed part of a request: the system prompt and the tools shown. It changes only when a file does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::budget::head_and_tail;
use super::model::Request;
use super::protocol::{Protocol, offer};
use super::{Agent, Model};
use crate::script::{Kind, Module, Scope};
use crate::store::Record;
use crate::sync::Locked;

/// How many files the map of the project is drawn from.
const MAP_FILES: usize = 300;

#[derive(Default)]
pub struct Cache {
    /// Stands in when a prompt's function fails.
    last_good: Mutex<BTreeMap<String, String>>,
    told: Mutex<BTreeSet<String>>,
}

pub struct Preamble {
    pub protocol: Protocol,
    pub system: String,
    pub tools: Vec<Arc<Module>>,
    /// Whether tools that aren't shown may be called.
    pub open: bool,
}

impl Agent {
    pub(super) async fn preamble(&self, model: &Model, cancel: &CancellationToken) -> Result<Preamble> {
        let (protocol, (tools, open)) = (self.protocol(model)?, self.shown_tools(model)?);
        let tools: Vec<_> = tools.into_iter().filter(|tool| self.may_offer(tool)).collect();
        let describe = |tool: &Arc<Module>| {
            let signature = tool.schema.signature();
            json!({ "name": tool.name, "description": tool.description(), "signature": signature })
        };
        let tool_list: Vec<_> = tools.iter().map(describe).collect();
        let shell = if cfg!(windows) { self.host.runner.shell().ok().map(|shell| shell.name()) } else { Some("bash") };
        let (name, os) = (&model.name, std::env::consts::OS);
        let context =
            json!({ "model": name, "protocol": protocol.name(), "tools": tool_list, "os": os, "shell": shell });
        let mut parts = vec![self.render(Kind::Prompt, "system", &context, cancel).await?];
        if cfg!(windows) {
            parts.push(self.render(Kind::Prompt, "windows", &context, cancel).await?);
        }
        if protocol != Protocol::Native {
            parts.push(self.render(Kind::Prompt, protocol.name(), &context, cancel).await?);
        }
        parts.extend([self.personality(cancel).await?, self.instructions(), self.project_context(cancel).await?]);
        if self.choices().voice {
            parts.push(self.render(Kind::Prompt, "voice", &context, cancel).await?);
        }
        parts.retain(|part| !part.is_empty());
        Ok(Preamble { protocol, system: parts.join("\n\n"), tools, open })
    }

    pub(super) fn request(&self, preamble: &Preamble) -> Request {
        let window = self.conversation.locked().window.clone();
        self.write_request(preamble.protocol, &preamble.system, &preamble.tools, &window)
    }

    pub(super) async fn render(
        &self,
        kind: Kind,
        name: &str,
        context: &Value,
        cancel: &CancellationToken,
    ) -> Result<String> {
        let module = self.host.registry.find(kind, name)?;
        let (rendered, key) =
            (self.host.render(&module, context.clone(), Scope::new(cancel)).await, module.source.path.clone());
        let mut last_good = self.prompts.last_good.locked();
        match (rendered, last_good.get(&key)) {
            (Err(error), Some(text)) if !cancel.is_cancelled() => {
                self.tell_once(format!("{error:#} (the last good version stays)"));
                Ok(text.clone())
            }
            (rendered, _) => rendered.inspect(|text| drop(last_good.insert(key, text.clone()))),
        }
    }

    pub(super) async fn personality(&self, cancel: &CancellationToken) -> Result<String> {
        match self.choices().personality {
            None if self.host.registry.get(Kind::Personality, "default").is_none() => Ok(String::new()),
            name => self.render(Kind::Personality, name.as_deref().unwrap_or("default"), &json!({}), cancel).await,
        }
    }

    /// The project's `AGENTS.md`, in at most a quarter of the window.
    pub(super) fn instructions(&self) -> String {
        if !self.host.places.root.join("AGENTS.md").exists() {
            return String::new();
        }
        let text = match self.read_unasked("AGENTS.md") {
            Ok(text) => crate::text::with_line_feeds(&text),
            Err(error) => {
                self.tell_once(format!("AGENTS.md is left out: {error:#}"));
                return String::new();
            }
        };
        let cut = head_and_tail(&text, self.result_room(), |_, bytes| {
            self.tell_once(format!(
                "AGENTS.md is too long for this model's window; {bytes} bytes of its middle are left out."
            ));
            "read AGENTS.md for the rest".into()
        });
        format!("The project's instructions (AGENTS.md):\n{}", cut.unwrap_or(text).trim())
    }

    /// The map and the notes, fixed when the conversation starts.
    async fn project_context(&self, cancel: &CancellationToken) -> Result<String> {
        if let Some(text) = self.conversation.locked().context.clone() {
            return Ok(text);
        }
        let (places, files) = (&self.host.places, self.host.workspace.project_files(MAP_FILES));
        let folder = places.cwd.strip_prefix(&places.root).unwrap_or(&places.cwd).to_string_lossy();
        let (more, notes) = (files.len() == MAP_FILES, self.notes_for_prompt());
        let context = json!({ "files": files, "more": more, "folder": folder, "notes": notes });
        let text = self.render(Kind::Prompt, "project", &context, cancel).await?;
        self.record(Record::Context { text: text.clone() });
        Ok(text)
    }

    /// The preset's tools, then the user's own as far as the budget goes, then those that were found.
    pub(super) fn shown_tools(&self, model: &Model) -> Result<(Vec<Arc<Module>>, bool)> {
        let preset = self.host.registry.find(Kind::Preset, self.choices().preset.as_deref().unwrap_or("default"))?;
        if preset.declared["tools"] == "*" {
            return Ok((self.host.tools(), true));
        }
        let mut names: Vec<String> = preset.list("tools").map(str::to_owned).collect();
        let open = preset.declared["open"] == true;
        if open {
            let (mut room, mut left_out) = (model.result_room(), 0);
            let added = self.host.registry.added(Kind::Tool);
            for tool in added.iter().filter(|tool| !preset.list("tools").any(|name| name == tool.name)) {
                match room.checked_sub(*tool.offered_bytes.get_or_init(|| offer(tool).to_string().len())) {
                    Some(left) => {
                        room = left;
                        names.push(tool.name.clone());
                    }
                    None => left_out += 1,
                }
            }
            if left_out > 0 {
                let room = model.result_room();
                let advice = "The model can find them, or you can name them.";
                self.tell_once(format!("{left_out} of your tools are past the budget of {room} bytes. {advice}"));
            }
            let found: Vec<_> =
                self.conversation.locked().shown.iter().filter(|name| !names.contains(name)).cloned().collect();
            names.extend(found);
        }
        Ok((names.iter().filter_map(|name| self.host.tool(name)).collect(), open))
    }

    /// Adds tools to those shown. Ollama drops a call to a tool that the request didn't list.
    pub(super) fn show_tools(&self, names: impl IntoIterator<Item = String>) {
        let shown = self.conversation.locked().shown.clone();
        let tools = Vec::from_iter(BTreeSet::from_iter(names.into_iter().filter(|name| !shown.contains(name))));
        if !tools.is_empty() {
            self.record(Record::Show { tools });
        }
    }

    pub(super) fn tell_once(&self, notice: String) {
        if self.prompts.told.locked().insert(notice.clone()) {
            self.host.events.notice(notice);
        }
    }
}
