//! One conversation with a model. It knows no front end: all that happens is sent as events.

mod answer;
mod api;
mod attach;
mod backend;
mod budget;
mod calls;
mod compact;
mod conversation;
mod delegate;
mod dispatch;
mod display;
mod guard;
mod hooks;
mod image;
mod model;
mod notes;
mod plan;
mod profile;
mod prompt;
mod protocol;
mod runs;
mod sentences;
mod speech;
mod steps;
mod testing;
mod turn;

use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::event::Event;
use crate::script::api::{Extensions, Installer};
use crate::script::{Host, Kind, Scope};
use crate::store::{Image, Log, Message, Record};
use crate::sync::Locked;
pub use answer::OutputSchema;
pub use attach::Attachment;
pub use conversation::Conversation;
pub use model::{Failure, FailureKind, Model};
pub use runs::{CutStep, Journal, Resumption};
pub use testing::run_tests;

const DEFAULT_MAX_STEPS: u32 = 50;
/// Stands for what follows a Markdown command's name.
const ARGUMENT: &str = "$ARGUMENTS";

/// What the user chose. Whatever is `None` comes from the settings, and then from the defaults.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub model: Option<String>,
    pub provider: Option<String>,
    pub preset: Option<String>,
    pub personality: Option<String>,
    pub workflow: Option<String>,
    pub protocol: Option<String>,
    pub max_steps: Option<u32>,
    /// Somebody will speak the `Speech` events.
    pub voice: bool,
}

/// The agent at a glance. Getting it makes no request.
#[derive(Clone, Debug, Serialize)]
pub struct State {
    pub id: String,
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
    /// 0 until the model is known.
    pub window: u64,
}

pub struct Agent {
    pub host: Arc<Host>,
    choices: Mutex<Choices>,
    conversation: Mutex<Conversation>,
    model: Mutex<Option<Arc<Model>>>,
    /// For the next prompt.
    attachments: Mutex<Vec<Attachment>>,
    images: Mutex<Vec<Image>>,
    output_schema: Mutex<Option<Arc<OutputSchema>>>,
    keys: model::Keys,
    steering: Mutex<Vec<String>>,
    prompts: prompt::Cache,
    /// From a program that embeds the agent.
    extensions: Mutex<Extensions>,
    /// Set for a sub-agent.
    caller: OnceLock<delegate::Caller>,
    /// The conversation whose start the hooks have seen.
    started: Mutex<Option<String>>,
}

impl Agent {
    pub fn new(host: Arc<Host>, choices: Choices) -> Arc<Self> {
        let (model, attachments, steering, prompts) = Default::default();
        let (images, output_schema, keys, caller, started) = Default::default();
        let (choices, conversation) = (Mutex::new(choices), Mutex::new(Conversation::new()));
        Arc::new(Self {
            host,
            choices,
            conversation,
            model,
            attachments,
            images,
            output_schema,
            keys,
            steering,
            prompts,
            extensions: Mutex::default(),
            caller,
            started,
        })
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

    fn switch_to(&self, conversation: Conversation) {
        *self.conversation.locked() = conversation;
        self.host.workspace.forget_seen();
    }

    /// The choices in force, but for those that depend on the model.
    pub fn choices(&self) -> Choices {
        let (own, config) = (self.choices.locked().clone(), &self.host.config);
        let (earlier_provider, earlier_model) = self.conversation.locked().model.clone().unzip();
        let provider = own.provider.or(earlier_provider.clone()).or(config.provider.clone());
        let provider = provider.unwrap_or_else(|| "ollama".into());
        // A model's name means something only to the provider that it was chosen for.
        let earlier_model = earlier_model.filter(|_| earlier_provider.as_ref() == Some(&provider));
        let configured = config.model.clone().filter(|_| config.provider.as_deref().unwrap_or("ollama") == provider);
        let named = |choice: Option<String>| choice.filter(|name| name != "auto");
        Choices {
            model: own.model.or(earlier_model).or(configured),
            provider: Some(provider),
            preset: own.preset.or(config.preset.clone()),
            personality: own.personality.or(config.personality.clone()),
            workflow: named(own.workflow.or(config.workflow.clone())),
            protocol: named(own.protocol.or(config.tool_protocol.clone())),
            max_steps: own.max_steps.or(config.max_steps.map(u32::from)),
            voice: own.voice,
        }
    }

    pub fn choose(&self, change: impl FnOnce(&mut Choices)) {
        change(&mut self.choices.locked());
    }

    pub fn state(&self) -> State {
        let (choices, (provider, name)) = (self.choices(), self.model_name());
        let model = self.model.locked().clone().filter(|model| model.name == name && model.provider == provider);
        let remote = model.as_ref().map_or_else(|| self.is_remote(&provider), |model| model.remote);
        let workflow = model.as_ref().map(|model| self.workflow(model)).or(choices.workflow);
        let protocol =
            model.as_ref().and_then(|model| Some(self.protocol(model).ok()?.name().into())).or(choices.protocol);
        let conversation = self.conversation.locked();
        State {
            id: conversation.id.clone(),
            model: name,
            provider,
            workflow: workflow.unwrap_or_else(|| "auto".into()),
            protocol: protocol.unwrap_or_else(|| "auto".into()),
            preset: choices.preset.unwrap_or_else(|| "default".into()),
            personality: choices.personality.unwrap_or_else(|| "default".into()),
            planning: self.host.gate.planning(),
            goal: conversation.goal.clone(),
            remote,
            tokens: conversation.tokens,
            window: model.map_or(0, |model| model.window),
        }
    }

    /// Every message that wasn't taken back, those from before a compaction too.
    pub fn history(&self) -> Vec<Arc<Message>> {
        self.conversation.locked().history().collect()
    }

    pub fn attach(&self, attachment: Attachment) {
        self.attachments.locked().push(attachment);
    }

    /// Queues a message. It joins the running turn at its next step.
    pub fn steer(&self, text: impl Into<String>) {
        self.steering.locked().push(text.into());
    }

    /// The queued messages that no turn has taken, and those that a command asked to have sent.
    pub fn take_steering(&self) -> Vec<String> {
        std::mem::take(&mut self.steering.locked())
    }

    /// Runs a slash command and gives the Markdown that it returns, which may be empty.
    pub async fn command(
        self: &Arc<Self>,
        name: &str,
        argument: &str,
        extensions: Extensions,
        cancel: &CancellationToken,
    ) -> Result<String> {
        self.host.refresh().await;
        let (command, mut scope) = (self.host.registry.find(Kind::Command, name)?, self.scope(cancel));
        if let Some(prompt) = command.declared["prompt"].as_str().filter(|_| command.source.is_markdown()) {
            self.steer(match prompt.contains(ARGUMENT) {
                true => prompt.replace(ARGUMENT, argument),
                false => format!("{prompt}\n\n{argument}").trim_end().into(),
            });
            return Ok(String::new());
        }
        scope.extensions.extend(extensions);
        let run = self.host.call(&command, Some("run"), vec![argument.into()], Scope { consented: true, ..scope });
        let shown = self.tracking_changes(&format!("/{name}"), run).await?.into_result()?;
        Ok(shown.as_str().unwrap_or_default().into())
    }

    /// The scope of a module that runs in this conversation.
    pub fn scope(self: &Arc<Self>, cancel: &CancellationToken) -> Scope {
        let parent = self.caller.get().map(|caller| caller.call.clone());
        let extensions = [api::extensions(self), self.extensions.locked().clone()].concat();
        Scope { extensions, parent, ..Scope::new(cancel) }
    }

    /// Adds a `space.*` table for every module that runs in this conversation.
    pub fn extend_api(&self, name: &'static str, installer: Installer) {
        self.extensions.locked().push((name, installer));
    }

    /// Makes what `work` changes one step of undo, and reports it.
    pub async fn tracking_changes<T>(&self, label: &str, work: impl Future<Output = T>) -> T {
        self.host.checkpoints.begin_turn(label);
        let outcome = work.await;
        let host = self.host.clone();
        let changes = tokio::task::spawn_blocking(move || host.checkpoints.end_turn()).await.unwrap_or_default();
        if !changes.is_empty() {
            if self.conversation.locked().is_stored() {
                let named = changes.iter().map(|change| crate::event::Change { diff: String::new(), ..change.clone() });
                self.record(Record::Changes { changes: named.collect() });
            }
            self.host.events.send(Event::TurnChanges { changes });
        }
        outcome
    }

    fn record(&self, record: Record) {
        self.conversation.locked().record(record, &self.host.places, &self.host.events);
    }

    fn add(&self, message: Message) {
        self.record(Record::Message(Arc::new(message)));
    }
}
