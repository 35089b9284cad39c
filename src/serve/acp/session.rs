//! One conversation in the editor: its prompts, its mode and its past.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock, CurrentModeUpdate,
    EmbeddedResourceResource, McpServer, SessionId, SessionMode, SessionModeState, SessionUpdate, StopReason,
    UnstructuredCommandInput,
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::updates::{EditorConnection, Updates};
use crate::event::{Event, EventReceiver, Reason};
use crate::lua::{Kind, Module};
use crate::mcp::Spec;
use crate::session::{Agent, Attachment, end_unattended, run_command, run_turn};
use crate::store::{Role, ToolCall};
use crate::sync::Locked;
use crate::workspace::MAX_TEXT_BYTES;

/// The built-in slash commands that need no screen, and keep to this conversation.
const COMMANDS: [&str; 5] = ["undo", "redo", "compact", "context", "status"];
/// Zed drops what it hears of a session before it has finished opening it.
const OPENING: Duration = Duration::from_millis(200);

pub struct Session {
    pub id: SessionId,
    agent: Arc<Agent>,
    /// Held for as long as a turn runs.
    events: Arc<tokio::sync::Mutex<EventReceiver>>,
    turn: Mutex<CancellationToken>,
    updates: Mutex<Updates>,
    /// The mode as the editor knows it.
    shows_plan: AtomicBool,
}

impl Session {
    pub fn new(id: SessionId, agent: Arc<Agent>, events: EventReceiver, editor: EditorConnection) -> Self {
        let updates = Mutex::new(Updates::new(id.clone(), agent.host.clone(), editor));
        let shows_plan = agent.host.gate.planning().into();
        Self { id, agent, events: Arc::new(events.into()), turn: Mutex::default(), updates, shows_plan }
    }

    pub fn cancel(&self) {
        self.turn.locked().cancel();
    }

    /// Stops the turn, waits for it to close its records, and tells the hooks.
    pub async fn end(self: Arc<Self>) {
        self.cancel();
        self.events.lock().await.close();
        end_unattended(&self.agent).await;
        self.agent.host.mcp.close().await;
    }

    pub fn offer_servers(&self, servers: Vec<McpServer>) {
        for server in servers {
            match spec_of(server) {
                Ok((name, spec)) => self.agent.host.mcp.add_transient(&name, Spec { is_literal: true, ..spec }),
                Err(error) => self.agent.host.events.notice(format!("An MCP server is left out: {error:#}")),
            }
        }
    }

    pub fn modes(&self) -> SessionModeState {
        let work = SessionMode::new("work", "Work").description("Change files and run commands, with approval");
        let plan = SessionMode::new("plan", "Plan").description("Only read and plan");
        SessionModeState::new(if self.agent.host.gate.planning() { "plan" } else { "work" }, vec![work, plan])
    }

    pub fn set_mode(&self, mode: &str) -> Result<()> {
        ensure!(["work", "plan"].contains(&mode), "there is no mode {mode:?}; use \"work\" or \"plan\"");
        self.shows_plan.store(mode == "plan", Relaxed);
        self.agent.host.gate.set_planning(mode == "plan");
        Ok(())
    }

    fn commands(&self) -> BTreeMap<String, Arc<Module>> {
        let registry = &self.agent.host.registry;
        let built_in = COMMANDS.iter().filter_map(|name| registry.get(Kind::Command, name));
        let skills = registry.added(Kind::Skill).into_iter().filter_map(|it| registry.get(Kind::Command, &it.name));
        let added = registry.added(Kind::Command).into_iter().chain(skills.filter(|it| it.kind == Kind::Skill));
        built_in.chain(added).map(|command| (command.name.clone(), command)).collect()
    }

    fn announce_commands(&self) {
        let describe = |(name, command): (String, Arc<Module>)| {
            let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("text"));
            let input = (!COMMANDS.contains(&&*name)).then_some(input);
            AvailableCommand::new(name, command.description()).input(input)
        };
        let commands = self.commands().into_iter().map(describe).collect();
        self.updates.locked().send(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands)));
    }

    pub fn announce_commands_soon(self: &Arc<Self>) {
        let (session, host) = (Arc::downgrade(self), self.agent.host.clone());
        tokio::spawn(async move {
            tokio::join!(host.refresh(), tokio::time::sleep(OPENING));
            session.upgrade().inspect(|session| session.announce_commands());
        });
    }

    /// Sends the stored conversation as if it were happening now.
    pub fn replay(&self) {
        let mut updates = self.updates.locked();
        for message in self.agent.history() {
            let text = message.content.clone();
            match (&message.prompt, &message.call, message.role) {
                (Some(prompt), ..) => updates.show_prompt(prompt),
                (_, Some(call), _) => {
                    let (id, name) = (call.id.clone(), call.name.clone());
                    updates.show(Event::ToolResult { id, name, ok: call.ok, output: text });
                }
                (.., Role::Assistant) if !text.is_empty() => updates.show(Event::Text { text }),
                _ => {}
            }
            for ToolCall { id, name, arguments } in message.calls.iter().cloned() {
                updates.show(Event::ToolCall { id, name, arguments });
            }
        }
    }

    /// Claims the session at once, so that a cancellation right behind the prompt finds its turn.
    pub fn begin(
        self: Arc<Self>,
        blocks: Vec<ContentBlock>,
        cancel: CancellationToken,
    ) -> Result<impl Future<Output = Result<StopReason>> + use<>> {
        let events = self.events.clone().try_lock_owned();
        let mut events = events.ok().context("a turn is running in this session; wait for it, or cancel it")?;
        *self.turn.locked() = cancel.clone();
        Ok(async move {
            let mut failure = None;
            let mut show = |event| match event {
                Event::Error { message } => failure = Some(message),
                event => self.updates.locked().show(event),
            };
            let mut work = std::pin::pin!(self.run(blocks, &cancel));
            let outcome = loop {
                tokio::select! {
                    Some(event) = events.recv() => show(event),
                    outcome = &mut work => break outcome,
                }
            };
            while let Ok(event) = events.try_recv() {
                show(event);
            }
            // An approved plan ends plan mode.
            let planning = self.agent.host.gate.planning();
            if self.shows_plan.swap(planning, Relaxed) != planning {
                let now = self.modes().current_mode_id;
                self.updates.locked().send(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(now)));
            }
            // The turn may have added one.
            self.announce_commands();
            match (outcome, failure) {
                _ if cancel.is_cancelled() => Ok(StopReason::Cancelled),
                (Err(error), _) => Err(error),
                (_, Some(message)) => Err(anyhow!(message)),
                (Ok(Reason::Limit), _) => Ok(StopReason::MaxTurnRequests),
                (Ok(_), _) => Ok(StopReason::EndTurn),
            }
        })
    }

    async fn run(&self, blocks: Vec<ContentBlock>, cancel: &CancellationToken) -> Result<Reason> {
        let (prompt, attachments, images) =
            cancel.run_until_cancelled(self.read(blocks)).await.context("interrupted")??;
        let mut prompt = prompt.trim().to_owned();
        ensure!(!prompt.is_empty(), "the prompt is empty; say what to do");
        if let Some(line) = prompt.strip_prefix('/') {
            let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            self.agent.host.refresh().await;
            if self.commands().contains_key(name) {
                let text = run_command(&self.agent, name, argument.trim(), Vec::new(), cancel).await?;
                if !text.is_empty() {
                    self.agent.host.events.send(Event::Text { text });
                }
                // A command may have a prompt sent, as each one in Markdown does.
                prompt = self.agent.inbox.take_steering().join("\n\n");
                if prompt.is_empty() {
                    return Ok(Reason::Done);
                }
            }
        }
        self.agent.inbox.set_images(&images).context("cannot attach an image")?;
        attachments.into_iter().for_each(|attachment| self.agent.inbox.attach(attachment));
        Ok(run_turn(&self.agent, &prompt, cancel).await)
    }

    /// The prompt's text, with a name in place of each thing that it mentions, then the files and the images.
    async fn read(&self, blocks: Vec<ContentBlock>) -> Result<(String, Vec<Attachment>, Vec<Vec<u8>>)> {
        let (mut prompt, mut attachments, mut images, mut after_text) = (String::new(), Vec::new(), Vec::new(), false);
        for block in blocks {
            let is_text = matches!(block, ContentBlock::Text(_));
            let words = match block {
                ContentBlock::Text(block) => block.text,
                ContentBlock::ResourceLink(link) => {
                    if let Some(file) = path_of(&link.uri).filter(|path| path.is_file()) {
                        match self.agent.inbox.file(&file).await {
                            Ok(attachment) => attachments.push(attachment),
                            Err(error) => self.agent.host.events.notice(format!("Not attached: {error:#}")),
                        }
                    }
                    self.name_of(&link.uri)
                }
                ContentBlock::Resource(embedded) => match embedded.resource {
                    EmbeddedResourceResource::TextResourceContents(resource) => {
                        let name = self.name_of(&resource.uri);
                        let path = self.saved_as(&resource.uri, &resource.text);
                        attachments.push(Attachment { label: name.clone(), text: resource.text, path });
                        name
                    }
                    _ => bail!("only text can be attached here; remove the binary file"),
                },
                ContentBlock::Image(image) => {
                    images.push(BASE64_STANDARD.decode(image.data).context("the image is not in base64")?);
                    continue;
                }
                _ => bail!("only text, files and images can be sent here; remove the sound"),
            };
            if prompt.ends_with(|c: char| !c.is_whitespace()) && !words.starts_with(char::is_whitespace) {
                prompt.push(if is_text && after_text { '\n' } else { ' ' });
            }
            prompt.push_str(&words);
            after_text = is_text;
        }
        Ok((prompt, attachments, images))
    }

    /// Such as `src/main.rs`, and for a selection, `src/main.rs (lines 10-20)`.
    fn name_of(&self, uri: &str) -> String {
        let Some(path) = path_of(uri) else { return uri.into() };
        let file = self.agent.host.workspace.locate(&path);
        let name = file.map_or_else(|_| path.display().to_string(), |file| file.name());
        match uri.rsplit_once("#L") {
            Some((_, lines)) => format!("{name} (lines {})", lines.replace('L', "").replace(':', "-")),
            None => name,
        }
    }

    /// The project's file that holds just this text, and so counts as read. A selection or an unsaved buffer has none.
    fn saved_as(&self, uri: &str, text: &str) -> Option<String> {
        let workspace = &self.agent.host.workspace;
        let file = workspace.locate(path_of(uri)?).ok()?;
        workspace.read_text(&file, MAX_TEXT_BYTES).ok()?.lines().eq(text.lines()).then(|| file.name())
    }
}

fn spec_of(server: McpServer) -> Result<(String, Spec)> {
    match server {
        McpServer::Stdio(server) => {
            let command = [vec![server.command.to_string_lossy().into()], server.args].concat();
            let env = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Ok((server.name, Spec { env, ..Spec::new(command, None)? }))
        }
        McpServer::Http(server) => {
            let headers = server.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Ok((server.name, Spec { headers, ..Spec::new(Vec::new(), Some(server.url))? }))
        }
        _ => bail!("space speaks only stdio and streamable HTTP"),
    }
}

fn path_of(uri: &str) -> Option<std::path::PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}
