//! Speaking and dictation. Neither ever holds up a turn or fails one.

pub mod catalog;
mod dictation;
pub mod engine;

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::lua::api::{Api, Installer};
use crate::lua::{Layer, json};
use crate::session::Agent;
use crate::sync::Locked;
pub use dictation::Dictation;

/// Sentences past this many in the queue are shown but not spoken, so that speech never lags far behind.
const MAX_WAITING: usize = 32;

pub struct Speaker {
    agent: Arc<Agent>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Chosen with `/voice`.
    name: Option<String>,
    /// After one notice the voice keeps quiet, until it is turned on again.
    has_failed: bool,
    queue: Option<Queue>,
}

/// Dropping it ends the speech.
struct Queue {
    sentences: mpsc::Sender<String>,
    _stop: tokio_util::sync::DropGuard,
}

impl Speaker {
    pub fn new(agent: &Arc<Agent>) -> Arc<Self> {
        agent.choose(|choices| choices.voice = agent.host.config.voice.on);
        Arc::new(Self { agent: agent.clone(), state: Mutex::default() })
    }

    pub fn is_on(&self) -> bool {
        self.agent.choices().voice
    }

    fn name(&self) -> String {
        self.state.locked().name.clone().unwrap_or_else(|| catalog::chosen(&self.agent.host))
    }

    /// Speaks a sentence after those before it.
    pub fn say(self: &Arc<Self>, sentence: String) {
        let mut state = self.state.locked();
        if self.is_on() && !state.has_failed {
            let queue = state.queue.get_or_insert_with(|| self.start());
            let _ = queue.sentences.try_send(sentence);
        }
    }

    /// Ends the speech, and forgets what was waiting.
    pub fn hush(&self) {
        self.state.locked().queue = None;
    }

    fn start(self: &Arc<Self>) -> Queue {
        let ((sentences, waiting), stop) = (mpsc::channel(MAX_WAITING), CancellationToken::new());
        let (voice, cancel) = (self.clone(), stop.clone());
        tokio::spawn(async move {
            if let Some(Err(error)) = cancel.run_until_cancelled(voice.speak(waiting, &cancel)).await {
                voice.agent.host.events.notice(format!("No speech: {error:#}. `/voice on` tries again."));
                voice.state.locked().has_failed = true;
                voice.hush();
            }
        });
        Queue { sentences, _stop: stop.drop_guard() }
    }

    /// The next sentence is made while this one plays, so that there is no gap between them.
    async fn speak(&self, mut waiting: mpsc::Receiver<String>, cancel: &CancellationToken) -> Result<()> {
        let (sounds, mut ready) = mpsc::channel(1);
        let make = async {
            while let Some(sentence) = waiting.recv().await {
                let sound = engine::synthesize(&self.agent.host, &sentence, &self.name(), cancel).await?;
                let _ = sounds.send(sound).await;
            }
            anyhow::Ok(())
        };
        let play = async {
            while let Some(sound) = ready.recv().await {
                engine::play(&self.agent.host, &sound, cancel).await?;
            }
            anyhow::Ok(())
        };
        tokio::select! {
            outcome = make => outcome,
            outcome = play => outcome,
        }
    }

    /// The table `space.voice`, for slash commands.
    pub fn extension(self: &Arc<Self>) -> (&'static str, Installer) {
        let voice = self.clone();
        ("voice", Arc::new(move |api| voice.install(api)))
    }

    fn install(self: &Arc<Self>, api: &Api) -> mlua::Result<()> {
        let voice = self.clone();
        api.function("get", move |lua, _, ()| {
            let (host, name) = (&voice.agent.host, voice.name());
            let (installed, ready) = (catalog::installed(host), catalog::can_speak(host, &name));
            json::give(lua, json!({ "on": voice.is_on(), "name": name, "ready": ready, "installed": installed }))
        })?;
        let voice = self.clone();
        api.function("set", move |_, call, (is_on, name): (bool, Option<String>)| {
            // Switching the voice on is the consent to run the speech programs.
            let is_the_users = call.chain().all(|call| matches!(call.module.layer, Layer::BuiltIn | Layer::User));
            ensure!(is_the_users, "only a built-in command or one of the user's own may switch the voice");
            let mut state = voice.state.locked();
            *state = State { name: name.or(state.name.take()), ..State::default() };
            voice.agent.choose(|choices| choices.voice = is_on);
            Ok(())
        })
    }
}
