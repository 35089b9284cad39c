//! The public Rust API: a thin, stable face on the agent that the `space` program uses.

mod approval;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::event::{Event, EventReceiver, Events, Reason};
use crate::gate::Grants;
use crate::lua::Host;
use crate::packs::InstalledPacks;
use crate::session::{self, Choices};
use crate::store::Env;
use approval::Approver;
pub use approval::{Approval, Decision};
pub use tool::Tool;

/// Why an [`Agent`] couldn't be built. Its text names the cause and the next step.
#[derive(Debug)]
pub struct Error(anyhow::Error);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}

/// Sets up an [`Agent`]. Whatever isn't set comes from the user's `config.toml`, as for the program.
#[derive(Default)]
#[must_use]
pub struct Builder {
    folder: Option<PathBuf>,
    variables: Vec<(String, String)>,
    choices: Choices,
    resume: Option<String>,
    tools: Vec<Tool>,
    approver: Option<Approver>,
}

impl Builder {
    /// A folder of the project. The default is the current one.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    pub fn model(mut self, name: impl Into<String>) -> Self {
        self.choices.model = Some(name.into());
        self
    }

    pub fn provider(mut self, name: impl Into<String>) -> Self {
        self.choices.provider = Some(name.into());
        self
    }

    /// Which tools the model is shown.
    pub fn preset(mut self, name: impl Into<String>) -> Self {
        self.choices.preset = Some(name.into());
        self
    }

    pub fn workflow(mut self, name: impl Into<String>) -> Self {
        self.choices.workflow = Some(name.into());
        self
    }

    /// Sets an environment variable for this agent alone, such as `OLLAMA_HOST` or `XDG_CONFIG_HOME`.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Goes on with a stored conversation, by the id from [`Event::Session`].
    pub fn resume(self, id: impl Into<String>) -> Self {
        Self { resume: Some(id.into()), ..self }
    }

    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Answers the gate's questions, in place of a person. Without it, whatever would ask is denied.
    pub fn approve<F>(self, decide: impl Fn(Approval) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        Self { approver: Some(Arc::new(move |approval| Box::pin(decide(approval)))), ..self }
    }

    /// Reads the settings and loads the tools. No model is contacted yet.
    pub fn build(self) -> Result<Agent, Error> {
        let own = self.variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let env: Env = std::env::vars_os().chain(own).collect();
        let grants = Grants { interactive: self.approver.is_some(), ..Grants::default() };
        let (events, receiver) = Events::channel();
        let host =
            Host::open(env, &self.folder.unwrap_or_else(|| ".".into()), grants, events, InstalledPacks::default())
                .map_err(Error)?;
        let inner = session::Agent::new(host, self.choices);
        tool::register(self.tools, &inner).map_err(Error)?;
        self.resume.map_or(Ok(()), |id| inner.resume(Some(&id))).map_err(Error)?;
        Ok(Agent { inner, events: receiver, approver: self.approver, running: None })
    }
}

/// One conversation in one project. Agents share no state, so a program may have many.
pub struct Agent {
    inner: Arc<session::Agent>,
    events: EventReceiver,
    approver: Option<Approver>,
    /// Cancels the turn whose `Done` hasn't been read.
    running: Option<tokio_util::sync::DropGuard>,
}

impl Agent {
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Starts a turn, on the current tokio runtime. One that is still running is cancelled first.
    pub async fn ask(&mut self, prompt: impl Into<String>) -> Turn<'_> {
        self.end_turn().await;
        let (agent, prompt, cancel) = (self.inner.clone(), prompt.into(), CancellationToken::new());
        self.running = Some(cancel.clone().drop_guard());
        let token = cancel.clone();
        tokio::spawn(async move { session::run_turn(&agent, &prompt, &token).await });
        Turn { agent: self, cancel, reason: Reason::Interrupted }
    }

    /// Ends the conversation, so that its hooks can finish. Dropping the agent skips them.
    pub async fn close(mut self) {
        self.end_turn().await;
        // Nobody reads on, so a hook's question is answered with no.
        drop(self.events);
        session::end_conversation(&self.inner, &CancellationToken::new()).await;
    }

    async fn end_turn(&mut self) {
        if self.running.take().is_some() {
            while !matches!(self.events.recv().await, Some(Event::Done { .. }) | None) {}
        }
    }
}

/// The events of one turn. Dropping it cancels the turn.
#[must_use]
pub struct Turn<'a> {
    agent: &'a mut Agent,
    cancel: CancellationToken,
    reason: Reason,
}

impl Turn<'_> {
    /// The next event, and `None` after [`Event::Done`]. It is safe to use in `select!`.
    pub async fn next(&mut self) -> Option<Event> {
        self.agent.running.as_ref()?;
        loop {
            match self.agent.events.recv().await? {
                Event::Question(question) => {
                    if let Some(approver) = &self.agent.approver {
                        tokio::spawn(
                            self.cancel.clone().run_until_cancelled_owned(approval::answer(question, approver.clone())),
                        );
                    }
                }
                // A module's own question gets no answer.
                Event::Inquiry(_) => {}
                event => {
                    if let Event::Done { reason } = event {
                        (self.reason, self.agent.running) = (reason, None);
                    }
                    return Some(event);
                }
            }
        }
    }

    /// Stops the turn at once. Its last events still arrive, up to [`Event::Done`].
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Skips the remaining events, and says why the turn ended.
    pub async fn finish(mut self) -> Reason {
        while self.next().await.is_some() {}
        self.reason
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}
