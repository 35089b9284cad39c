//! What the UI asks of the agent: one turn or command at a time, and the lines that wait for theirs.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::app::{App, Order};
use super::input::{Completion, Item};
use super::status::Wait;
use crate::event::Reason;
use crate::lua::api::Extensions;
use crate::lua::{HookEvent, Kind, run_hooks, without_built_in_place};
use crate::session::{Agent, State, prefetch, run_command, run_turn, scope, warm_up};
use crate::setup::can_help;
use crate::voice::Speaker;

const MAX_COMPLETED_FILES: usize = 100_000;
/// On quitting, a turn gets this long to end its commands and close its records.
const STOP_LIMIT: Duration = Duration::from_secs(5);

pub enum Finished {
    Turn(Reason),
    /// With the state from before it.
    Command(Result<String>, Box<State>),
    WarmUp(Result<()>, CancellationToken),
    Prefetch,
    List(Completion, Vec<Item>),
    Announced(Result<()>),
}

struct Job {
    is_turn: bool,
    cancel: CancellationToken,
}

pub struct Work {
    agent: Arc<Agent>,
    extensions: Extensions,
    tasks: JoinSet<Finished>,
    job: Option<Job>,
    warm_up: CancellationToken,
    /// Until the first warm-up has ended, or the user has gone ahead.
    may_offer_setup: bool,
    /// Given to the running turn, and not yet taken up by it.
    steering: Vec<String>,
    waiting: VecDeque<String>,
}

impl Work {
    pub fn new(agent: &Arc<Agent>, voice: &Arc<Speaker>) -> Self {
        Self {
            agent: agent.clone(),
            extensions: vec![voice.extension()],
            tasks: JoinSet::new(),
            job: None,
            warm_up: CancellationToken::new(),
            may_offer_setup: true,
            steering: Vec::new(),
            waiting: VecDeque::new(),
        }
    }

    pub fn greet(&mut self, app: &mut App) {
        let places = &self.agent.host.places;
        let project = match places.root.strip_prefix(&places.home) {
            Ok(path) => format!("~/{}", path.display()),
            Err(_) => places.root.display().to_string(),
        };
        self.catch_up(app);
        app.transcript.banner(&app.footer.model, &project);
        super::replay::show(&self.agent.history(), &mut app.transcript);
        self.announce_conversation();
    }

    /// `conversation_start` waits for the first turn, which is too late for a panel or a status.
    fn announce_conversation(&mut self) {
        let agent = self.agent.clone();
        let event = json!({ "name": "conversation_shown", "from": "space", "data": { "id": agent.state().id } });
        self.tasks.spawn(async move {
            agent.host.refresh().await;
            let scope = scope(&agent, &CancellationToken::new());
            Finished::Announced(run_hooks(&agent.host, HookEvent::EVENT, &scope, || event).await.map(drop))
        });
    }

    pub fn farewell(&mut self, app: &mut App) {
        self.give_back(app);
        // So that Up brings back what was never sent.
        let draft = app.composer.take();
        if !draft.trim().is_empty() {
            let _ = app.composer.history.add(&draft);
        }
        app.transcript.end_turn();
        if !self.agent.history().is_empty() {
            app.transcript.markdown(&format!("To go on: `space --resume {}`", self.agent.state().id));
        }
    }

    /// A prompt steers a running turn. A command waits for it to end.
    pub fn send(&mut self, line: String, app: &mut App) {
        match &self.job {
            None => self.start(line, app),
            Some(job) if job.is_turn && !job.cancel.is_cancelled() && as_command(&line).is_none() => {
                self.agent.inbox.steer(&line);
                self.steering.push(line);
            }
            Some(_) => self.waiting.push_back(line),
        }
        self.show_queue(app);
    }

    /// Only for a line that the user typed.
    fn start(&mut self, line: String, app: &mut App) {
        self.start_as(as_command(&line), line, app);
    }

    fn start_as(&mut self, command: Option<(String, String)>, line: String, app: &mut App) {
        let (agent, cancel) = (self.agent.clone(), CancellationToken::new());
        self.may_offer_setup = false;
        self.job = Some(Job { is_turn: command.is_none(), cancel: cancel.clone() });
        app.transcript.prompt(&line);
        app.wait = Some(Wait::new("Working"));
        // A turn says for itself what it is waiting for.
        app.footer.is_loading &= command.is_some();
        match command {
            None => self.tasks.spawn(async move { Finished::Turn(run_turn(&agent, &line, &cancel).await) }),
            Some((name, argument)) => {
                let (extensions, before) = (self.extensions.clone(), Box::new(agent.state()));
                self.tasks.spawn(async move {
                    Finished::Command(run_command(&agent, &name, &argument, extensions, &cancel).await, before)
                })
            }
        };
    }

    pub fn is_in_turn(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.is_turn)
    }

    pub fn warm_up(&mut self, app: &mut App) {
        std::mem::take(&mut self.warm_up).cancel();
        let (agent, cancel) = (self.agent.clone(), self.warm_up.clone());
        self.tasks.spawn(async move { Finished::WarmUp(warm_up(&agent, &cancel).await, cancel) });
        app.footer.is_loading = true;
    }

    /// For the time that the user takes to type, or to read a question. The next request reports any fault.
    pub fn prefetch(&mut self) {
        let (agent, cancel) = (self.agent.clone(), self.warm_up.clone());
        self.tasks.spawn(async move {
            let _ = prefetch(&agent, &cancel).await;
            Finished::Prefetch
        });
    }

    pub fn list(&mut self, kind: Completion) {
        let host = self.agent.host.clone();
        self.tasks.spawn_blocking(move || {
            let items = match kind {
                Completion::File => {
                    let mut paths = host.workspace.project_files(MAX_COMPLETED_FILES);
                    paths.sort_by_cached_key(|path| path.matches('/').count());
                    paths.into_iter().map(Item::from).collect()
                }
                Completion::Command => (host.registry.list(Kind::Command).iter())
                    .map(|command| Item { label: command.name.clone(), detail: command.description().into() })
                    .collect(),
            };
            Finished::List(kind, items)
        });
    }

    /// What was queued goes back to the draft: it was written for a turn that went on.
    pub fn interrupt(&mut self, app: &mut App) {
        if let Some(job) = &self.job {
            job.cancel.cancel();
            self.give_back(app);
        }
    }

    pub fn toggle_plan(&mut self, app: &mut App) {
        if self.job.is_none() {
            let gate = &self.agent.host.gate;
            gate.set_planning(!gate.planning());
            self.catch_up(app);
        }
    }

    /// Waits for ever while nothing runs.
    pub async fn finished(&mut self) -> Finished {
        match self.tasks.join_next().await {
            Some(Ok(finished)) => finished,
            Some(Err(error)) => std::panic::resume_unwind(error.into_panic()),
            None => std::future::pending().await,
        }
    }

    pub fn finish(&mut self, finished: Finished, app: &mut App) {
        let is_answered = matches!(finished, Finished::Turn(Reason::Done | Reason::Unfinished));
        match finished {
            Finished::List(kind, items) => return app.composer.offer(kind, items),
            Finished::Prefetch | Finished::Announced(Ok(())) => return,
            Finished::Announced(Err(error)) => return app.transcript.notice(&format!("{error:#}")),
            Finished::WarmUp(_, cancel) if cancel.is_cancelled() => return,
            Finished::WarmUp(outcome, _) => {
                app.footer.is_loading = false;
                let may_offer = std::mem::take(&mut self.may_offer_setup);
                match outcome {
                    Err(error) if may_offer && can_help(&self.agent, &error) => app.orders.push_back(Order::SetUp),
                    // A turn meets the same fault, and reports it itself.
                    Err(error) if !self.is_in_turn() => app.transcript.error(&format!("{error:#}")),
                    _ => {}
                }
                return self.catch_up(app);
            }
            Finished::Turn(Reason::Failed) => self.give_back(app),
            Finished::Turn(_) => {}
            Finished::Command(outcome, before) => self.finish_command(outcome, &before, app),
        }
        self.catch_up(app);
        self.job = None;
        self.steering.clear();
        app.become_idle();
        let unsent = self.agent.inbox.take_steering();
        if !unsent.is_empty() {
            // A module may have sent it, so it is a prompt whatever it starts with.
            self.start_as(None, unsent.join("\n\n"), app);
        } else if let Some(line) = self.waiting.pop_front() {
            self.start(line, app);
        } else if is_answered {
            self.prefetch();
        }
        self.show_queue(app);
    }

    fn finish_command(&mut self, outcome: Result<String>, before: &State, app: &mut App) {
        let state = self.agent.state();
        let is_changed = (&state.id, state.tokens) != (&before.id, before.tokens);
        let history = if is_changed { self.agent.history() } else { Vec::new() };
        if is_changed {
            app.footer.tokens = state.tokens;
        }
        if state.id != before.id {
            super::replay::show(&history, &mut app.transcript);
            self.announce_conversation();
        }
        match outcome {
            Ok(text) => app.transcript.markdown(&text),
            Err(_) if self.job.as_ref().is_some_and(|job| job.cancel.is_cancelled()) => {
                app.transcript.notice("Interrupted.")
            }
            Err(error) => app.transcript.error(&without_built_in_place(&error).to_string()),
        }
        let prompt_of = |it: &State| [&it.provider, &it.model, &it.preset, &it.personality].map(String::clone);
        if prompt_of(&state) != prompt_of(before) {
            app.footer.tokens_per_second = None;
            self.warm_up(app);
        } else if state.tokens == 0 && !history.is_empty() {
            // A warm-up also measures a conversation that was resumed, rewound or compacted.
            self.warm_up(app);
        }
    }

    /// Shows the agent's state, and the steering that its turn has taken up.
    pub fn catch_up(&mut self, app: &mut App) {
        app.footer.show(self.agent.state());
        if !self.steering.is_empty() {
            let left = self.agent.inbox.take_steering();
            let taken = self.steering.len().saturating_sub(left.len());
            self.steering.drain(..taken).for_each(|line| app.transcript.prompt(&line));
            left.into_iter().for_each(|line| self.agent.inbox.steer(line));
            self.show_queue(app);
        }
    }

    pub async fn stop(mut self) {
        self.warm_up.cancel();
        if let Some(job) = self.job.take() {
            job.cancel.cancel();
            let ended = async { while !matches!(self.finished().await, Finished::Turn(_) | Finished::Command(..)) {} };
            let _ = tokio::time::timeout(STOP_LIMIT, ended).await;
        }
    }

    fn give_back(&mut self, app: &mut App) {
        self.catch_up(app);
        // What a module sent is not the user's to send again.
        self.agent.inbox.take_steering();
        let lines: Vec<_> = self.steering.drain(..).chain(self.waiting.drain(..)).collect();
        app.composer.give_back(&lines.join("\n"));
        self.show_queue(app);
    }

    fn show_queue(&self, app: &mut App) {
        app.queued = self.steering.iter().chain(&self.waiting).cloned().collect();
    }
}

/// The name and the argument. A line that starts with a path, such as `/etc/hosts is wrong`, is a prompt.
pub fn as_command(line: &str) -> Option<(String, String)> {
    if let Some(command) = line.strip_prefix('!') {
        return Some(("run".into(), command.trim().into()));
    }
    let rest = line.strip_prefix('/')?;
    let (name, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    is_name.then(|| (name.into(), argument.trim().into()))
}
