//! The state that a conversation's turns, commands and modules share.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::choices::{AUTO, Choices};
use super::conversation::Conversation;
use super::display::Display;
use super::inbox::Inbox;
use super::notify::Notifier;
use super::prompts::Prompts;
use super::steering::Steering;
use crate::event::{Change, Event, Events};
use crate::lua::api::{Extensions, Installer};
use crate::lua::{Call, Host, Kind, OutputSchema};
use crate::model::{Model, ModelServer, Models, Selection};
use crate::store::{Log, Message, Record, Role};
use crate::sync::Locked;

/// The bytes of a result or of the project's instructions, until the model is known.
const DEFAULT_ROOM: usize = 8192;

/// The agent at a glance. Getting it makes no request.
#[derive(Clone, Debug, Serialize)]
pub struct State {
    pub id: String,
    /// As a module or the user named the conversation.
    pub name: Option<String>,
    pub model: String,
    pub provider: String,
    /// `auto` until the model is known.
    pub workflow: String,
    pub protocol: String,
    pub preset: String,
    pub personality: String,
    pub planning: bool,
    pub goal: Option<String>,
    /// Whether requests leave this machine.
    pub remote: bool,
    /// Of the latest request and its reply.
    pub tokens: u64,
    /// `window` and `result_bytes` are 0 until the model is known.
    pub window: u64,
    pub result_bytes: usize,
    /// As the user set it, over the profile.
    pub think: Option<Value>,
    /// As a module set them, over the preset.
    pub tools: Option<Vec<String>>,
    /// The model's tools are within the ceiling of a module that sent a message.
    pub held: bool,
    /// A person is there to be asked.
    pub interactive: bool,
}

pub struct Agent {
    pub host: Arc<Host>,
    pub models: Arc<Models>,
    pub inbox: Inbox,
    pub(super) choices: Mutex<Choices>,
    pub(super) conversation: Mutex<Conversation>,
    pub(super) display: Mutex<Display>,
    pub(super) prompts: Prompts,
    pub(super) output_schema: Mutex<Option<Arc<OutputSchema>>>,
    /// From a program that embeds the agent.
    pub(super) extensions: Mutex<Extensions>,
    /// Set for a sub-agent.
    pub(super) caller: Option<Caller>,
    /// The conversation whose start the hooks have seen.
    pub(super) started: Mutex<Option<String>>,
    pub(super) steering: Steering,
    pub(super) notifier: Arc<Notifier>,
}

/// Who a sub-agent works for.
pub struct Caller {
    pub agent: Arc<Agent>,
    pub call: Arc<Call>,
    pub show: bool,
}

impl Agent {
    pub fn new(host: Arc<Host>, choices: Choices) -> Arc<Self> {
        Self::assemble(Arc::new(Models::new(host.clone())), host, choices, None)
    }

    pub(super) fn assemble(
        models: Arc<Models>,
        host: Arc<Host>,
        choices: Choices,
        caller: Option<Caller>,
    ) -> Arc<Self> {
        let is_quiet = caller.as_ref().is_some_and(|caller| !caller.show);
        Arc::new(Self {
            models,
            inbox: Inbox::new(host.clone()),
            choices: Mutex::new(choices),
            conversation: Mutex::new(if caller.is_some() { Conversation::ephemeral() } else { Conversation::new() }),
            display: Mutex::new(Display::new(if is_quiet { Events::channel().0 } else { host.events.clone() })),
            prompts: Prompts::new(host.clone()),
            output_schema: Mutex::default(),
            extensions: Mutex::default(),
            started: Mutex::default(),
            steering: Steering::new(host.clone()),
            notifier: caller.as_ref().map_or_else(Arc::default, |caller| caller.agent.notifier.clone()),
            caller,
            host,
        })
    }

    /// The conversation that the user is in.
    pub(super) fn root(&self) -> &Self {
        self.caller.as_ref().map_or(self, |caller| caller.agent.root())
    }

    /// Goes on with a stored conversation: the one that `id` picks, or this project's latest.
    pub fn resume(&self, id: Option<&str>) -> Result<()> {
        let places = &self.host.places;
        let id = match id {
            Some(part) => Log::find(places, part)?,
            None => Log::list_here(places).next().map(|header| header.id).context(
                "this project has no conversation yet. If it has moved, find the id with `space sessions list --all` \
                 and use --resume ID",
            )?,
        };
        if id != self.conversation.locked().id {
            self.switch_to(Conversation::open(places, &id, &self.host.events)?);
            self.host.checkpoints.recover();
        }
        Ok(())
    }

    /// Starts a new conversation. The old one stays on disk.
    pub fn clear(&self) {
        self.switch_to(Conversation::new());
    }

    /// Goes on in a copy of the conversation. The old one stays on disk.
    pub(super) fn fork(&self) -> Result<()> {
        let copy = self.conversation.locked().fork(&self.host.places, &self.host.events)?;
        *self.conversation.locked() = copy;
        Ok(())
    }

    fn switch_to(&self, conversation: Conversation) {
        let typed = Vec::from_iter(conversation.prompts()).join("\n");
        if !typed.is_empty() {
            self.host.secrets.release(&typed);
        }
        *self.conversation.locked() = conversation;
        self.host.workspace.forget_seen();
    }

    /// The choices in force, but for those that depend on the model.
    pub fn choices(&self) -> Choices {
        let last_used = self.conversation.locked().model.clone();
        self.choices.locked().clone().with_settings(&self.host, last_used)
    }

    pub fn choose(&self, change: impl FnOnce(&mut Choices)) {
        change(&mut self.choices.locked());
    }

    pub(super) fn selection(&self) -> Selection {
        self.choices().selection(&self.host)
    }

    /// The chosen model.
    pub async fn model(&self, cancel: &CancellationToken) -> Result<Arc<Model>> {
        let selection = self.selection();
        if self.models.known(&selection).is_some() {
            return self.models.get(selection, cancel).await;
        }
        // The first prompt says what the sandbox offers, and finding that out takes a process.
        let runner = self.host.runner.clone();
        tokio::task::spawn_blocking(move || runner.protection());
        tokio::join!(self.models.get(selection, cancel), self.load_modules()).0
    }

    /// Has the registry load the built-in modules that a request is written from.
    async fn load_modules(&self) {
        let (registry, choices) = (self.host.registry.clone(), self.choices());
        let load = move || {
            registry.get(Kind::Profile, "default");
            for name in registry.get(Kind::Preset, choices.preset_name()).iter().flat_map(|preset| preset.list("tools"))
            {
                registry.get(Kind::Tool, name);
            }
            registry.list(Kind::Dialect);
        };
        let _ = tokio::task::spawn_blocking(load).await;
    }

    /// What the chosen provider has on offer.
    pub async fn list_models(&self, cancel: &CancellationToken) -> Result<Value> {
        self.models.list(&self.selection().provider, cancel).await
    }

    pub(super) fn result_room(&self) -> usize {
        self.models.known(&self.selection()).map_or(DEFAULT_ROOM, |model| model.result_room())
    }

    pub fn state(&self) -> State {
        let (choices, selection) = (self.choices(), self.selection());
        let model = self.models.known(&selection);
        let remote = match &model {
            Some(model) => model.remote,
            None => ModelServer::find(&self.host, &selection.provider).is_ok_and(|server| server.is_remote()),
        };
        let workflow = model.as_ref().map(|model| choices.workflow_for(model)).or(choices.workflow.clone());
        let protocol = model.as_ref().and_then(|model| model.protocol(choices.protocol.as_deref()).ok());
        let held = self.steering.is_held();
        let conversation = self.conversation.locked();
        State {
            id: conversation.id.clone(),
            name: conversation.name.clone(),
            model: selection.name,
            provider: selection.provider,
            workflow: workflow.unwrap_or_else(|| AUTO.into()),
            protocol: protocol.or(choices.protocol.as_deref()).unwrap_or(AUTO).into(),
            preset: choices.preset_name().into(),
            personality: choices.personality.unwrap_or_else(|| "default".into()),
            planning: self.host.gate.planning(),
            goal: conversation.goal.clone(),
            remote,
            tokens: conversation.tokens,
            window: model.as_ref().map_or(0, |model| model.window),
            result_bytes: model.map_or(0, |model| model.result_room()),
            think: choices.think,
            tools: choices.tools,
            held,
            interactive: self.host.gate.grants().interactive,
        }
    }

    /// Every message that wasn't taken back, those from before a compaction too.
    pub fn history(&self) -> Vec<Arc<Message>> {
        self.conversation.locked().history()
    }

    /// From now on, a turn ends with JSON that fits, or fails.
    pub fn require_answer(&self, schema: OutputSchema) {
        *self.output_schema.locked() = Some(Arc::new(schema));
    }

    /// Adds a `space.*` table for every module that runs in this conversation.
    pub fn extend_api(&self, name: &'static str, installer: Installer) {
        self.extensions.locked().push((name, installer));
    }

    /// Makes what `work` changes one step of undo, and reports it.
    pub async fn tracking_changes<T>(&self, label: &str, work: impl Future<Output = T>) -> T {
        self.host.checkpoints.begin_turn(label);
        self.notifier.begin_turn();
        let outcome = work.await;
        let host = self.host.clone();
        let changes = tokio::task::spawn_blocking(move || host.checkpoints.end_turn()).await.unwrap_or_default();
        if !changes.is_empty() {
            if self.conversation.locked().is_stored() {
                let named = changes.iter().map(|change| Change { diff: String::new(), ..change.clone() });
                self.record(Record::Changes { changes: named.collect() });
            }
            self.host.events.send(Event::TurnChanges { changes });
        }
        outcome
    }

    pub(super) fn record(&self, record: Record) {
        self.conversation.locked().record(record, &self.host.places, &self.host.events);
    }

    /// A message ends the reply that was being shown.
    pub(super) fn add(&self, mut message: Message) {
        self.display.locked().end();
        if let Some(prompt) = &message.prompt {
            self.host.secrets.release(prompt);
        }
        if message.role != Role::Assistant {
            message.content = self.host.secrets.mask(&message.content);
        }
        self.record(Record::Message(Arc::new(message)));
    }

    /// Gives a result to each call that a kill or an interrupt left without one.
    pub(super) fn close_open_calls(&self) {
        let missing = self.conversation.locked().missing_results();
        missing.into_iter().for_each(|result| self.add(result));
    }

    /// Shows more of the current reply.
    pub(super) fn show(&self, text: &str) {
        let voice = self.choices.locked().voice;
        self.display.locked().text(text, voice);
    }

    /// Speaks as the assistant.
    pub(super) fn say(&self, text: &str) {
        let text = &self.host.secrets.mask(text);
        self.show(text);
        self.add(Message::new(Role::Assistant, text));
    }

    /// The reply that ended the latest turn, or nothing.
    pub(super) fn answer(&self) -> String {
        let last = self.conversation.locked().window.last().cloned();
        last.filter(|message| message.role == Role::Assistant).map(|it| it.content.clone()).unwrap_or_default()
    }
}
